/* Values and files in JSON. */
#ifndef STORE_JSON_H
#define STORE_JSON_H

#include "space/parameters.h"
#include "store/lock.h"

#include <jansson.h>

/* JSON has no NaN; this gives null. */
json_t *json_finite(double value);
/* Text that is not UTF-8, as a file's name may be, keeps its ASCII. */
json_t *json_text(const char *text);
json_t *json_element(const array *values, size_t index);
/* An element that is a named parameter's value, in the type that the model gets; null if it is
 * inactive. */
json_t *json_parameter(const parameter *own, const array *values, size_t index);
/* Indented, with the fewest digits that keep each real. The caller frees it. */
char *json_format(const json_t *contents);

/* Into a folder that is still ours. Takes over `contents`. */
bool json_write(const folder_lock *lock, const char *file, json_t *contents, error *err);
/* NULL unless the file holds a JSON object. */
json_t *json_read(const char *folder, const char *file);

#endif
