/* The causes that toml++ does not name, and the texts that it cannot be given. */
#ifndef FORMAT_TOML_DIAGNOSE_H
#define FORMAT_TOML_DIAGNOSE_H

#include "base/error.h"

#include <stddef.h>

/* Refuses text that is not UTF-8 at a glance, or whose keys nest deep enough to overflow the
 * parser's stack. `text` ends with a NUL after `size` bytes. */
bool toml_screen(const char *text, size_t size, const char *source, error *err);
/* The likely cause of a syntax error on a line, counted from 1; NULL if none is evident. */
const char *toml_likely_cause(const char *text, size_t line);

#endif
