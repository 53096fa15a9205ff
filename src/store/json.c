#include "store/json.h"

#include "base/files.h"
#include "base/text.h"
#include "model/parameters.h"

#include <stdlib.h>

json_t *json_finite(double value) {
  return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_text(const char *text) {
  json_t *item = json_string(text);
  char *plain = text_copy(text);
  for (char *c = plain; *c; c++)
    *c = (char)(*c & 0x80 ? '?' : *c);
  item = item ? item : json_string(plain);
  free(plain);
  return item;
}

json_t *json_element(const array *values, size_t index) {
  if (type_is_whole(values->type))
    return json_integer(type_read_whole(values->type, values->data, index));
  return json_finite(type_read(values->type, values->data, index));
}

json_t *json_parameter(const dsml_parameter *named, const array *values, size_t index) {
  double value = type_read(values->type, values->data, index);
  const char *choice = parameter_choice(named, value);
  if (choice)
    return json_string(choice);
  if (named->kind == DSML_INTEGER && fabs(value) < 0x1p63)
    return json_integer(type_read_whole(values->type, values->data, index));
  return json_element(values, index);
}

bool json_write(const folder_lock *lock, const char *file, json_t *contents, error *err) {
  char *text = json_dumps(contents, JSON_INDENT(2)), *path = path_join(lock->folder, file);
  text_append(&text, "\n");
  bool ok = lock_check(lock, err) && file_replace(path, text, err);
  free(text);
  free(path);
  json_decref(contents);
  return ok;
}

json_t *json_read(const char *folder, const char *file) {
  char *path = path_join(folder, file);
  json_t *contents = json_load_file(path, 0, NULL);
  free(path);
  if (json_is_object(contents))
    return contents;
  json_decref(contents);
  return NULL;
}
