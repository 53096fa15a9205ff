/* Building strings. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/error.h"

#include <stddef.h>

/* The caller frees the result. */
char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull, malloc));
char *text_copy(const char *text) __attribute__((returns_nonnull, malloc));
/* Extends *text, which is NULL or allocated. */
void text_append(char **text, const char *format, ...) PRINTF_LIKE(2);
/* Extends *text with `value` as a TOML string. */
void text_append_quoted(char **text, const char *value);

/* Returned by value, for use as an argument of printf. */
typedef struct {
  char text[72]; /* a host's name fits */
} short_text;

short_text bytes_text(double bytes);
/* The fewest digits that read back as the same double. */
short_text real_text(double value);
/* The same, with ".0" where it would read as an integer. */
short_text typed_real_text(double value);

/* Edits between two words, blind to case; swapping neighbours is one edit. */
size_t text_distance(const char *a, const char *b);

#endif
