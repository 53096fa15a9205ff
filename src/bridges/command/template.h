/* Text with placeholders: {NAME}, or {NAME:10.4f} with a format as in printf. {{NAME}} stands for
 * the text {NAME}. Other braces are text, so JSON and a script's ${NAME} need no escapes. */
#ifndef BRIDGES_COMMAND_TEMPLATE_H
#define BRIDGES_COMMAND_TEMPLATE_H

#include "base/error.h"
#include "bridges/command/number_format.h"

#include <stddef.h>

typedef struct {
  const char *name;
  bool is_number; /* only a number takes a format */
  size_t length;  /* of a vector, whose parts are {NAME[0]} and so on; otherwise 0 */
} placeholder;

typedef struct {
  size_t start, length; /* of the text before the placeholder */
  size_t placeholder;   /* its index; SIZE_MAX where there is only text */
  size_t element;       /* SIZE_MAX for all of a vector, and for anything else */
  number_format format;
} template_piece;

typedef struct {
  char *text;
  template_piece *pieces;
  size_t piece_count;
} text_template;

/* `count` numbers, or else text. */
typedef struct {
  const char *text;
  const double *numbers;
  size_t count;
  bool whole;
} filling;

/* On failure, *line is where. Destroy the template after a failure too. */
bool template_parse(text_template *self, const char *text, const placeholder *known, size_t count,
                    size_t *line, error *err);
/* The first name in braces that is not known, for the caller to free; NULL if there is none. */
char *template_unknown_name(const char *text, const placeholder *known, size_t count);
void template_destroy(text_template *self);

/* For an input file, whose widths may be columns: a number is then cut to fit. */
void template_find_columns(text_template *self);
/* "FILE:LINE: {NAME:FORMAT}", or the last part alone if `file` is NULL. The caller frees it. */
char *template_place(const text_template *self, const template_piece *piece, const char *file);

bool template_uses(const text_template *self, size_t placeholder_index);
/* Whether the whole text is one placeholder for all of a vector. */
bool template_is_vector(const text_template *self, const placeholder *known);
/* `values` go with the placeholders. The caller frees the result. */
char *template_fill(const text_template *self, const filling *values);
/* False if a number would run into the field beside it. */
bool template_fits(const text_template *self, const filling *values, const char *file, error *err);

#endif
