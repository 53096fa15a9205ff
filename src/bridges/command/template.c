#include "bridges/command/template.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { LONGEST_PLACEHOLDER = 200 };

/* What stands between two braces, taken apart. */
typedef struct {
  char name[LONGEST_PLACEHOLDER + 1];
  size_t length; /* with the braces */
  template_piece piece;
  const char *bad_format; /* within name */
} reference;

static int take_two_digits(const char **text) {
  int number = -1;
  for (int i = 0; i < 2 && isdigit((unsigned char)**text); i++)
    number = (number < 0 ? 0 : 10 * number) + *(*text)++ - '0';
  return number;
}

static void cut_format(reference *found) {
  char *colon = strrchr(found->name, ':');
  if (!colon)
    return;
  const char *rest = colon + 1;
  int width = take_two_digits(&rest), precision = -1;
  if (*rest == '.') {
    rest++;
    precision = take_two_digits(&rest);
  }
  if (!*rest || rest[1] || !strchr("defgE", *rest))
    found->bad_format = colon + 1;
  found->piece.format = (number_format){*rest, width < 0 ? 0 : width, precision};
  *colon = '\0';
}

static void cut_element(reference *found) {
  char *bracket = strrchr(found->name, '[');
  size_t digits = bracket ? strspn(bracket + 1, DIGITS) : 0;
  if (!digits || strcmp(bracket + 1 + digits, "]") != 0)
    return;
  found->piece.element = smaller(strtoull(bracket + 1, NULL, 10), SIZE_MAX - 1);
  *bracket = '\0';
}

static bool looks_like_name(const char *text) {
  for (const char *c = text; *c; c++)
    if (!isalpha((unsigned char)*c) && *c != '_' && (c == text || !strchr(DIGITS "-", *c)))
      return false;
  return *text;
}

/* {self.x} is text in most languages, so a dot makes a name only beside a name that is like it. */
static bool is_near_dotted_name(const char *text, const placeholder *known, size_t count) {
  size_t group = strcspn(text, ".") + 1;
  for (size_t i = 0; text[group - 1] && !strchr(text, ' ') && i < count; i++)
    if (strchr(known[i].name, '.') &&
        (strncmp(text, known[i].name, group) == 0 || text_distance(text, known[i].name) <= 1))
      return true;
  return false;
}

/* False if the brace at `text` is only text. An unknown name is found, to be refused. */
static bool read_reference(const char *text, const placeholder *known, size_t count,
                           reference *found) {
  size_t length = 0;
  while (length < LONGEST_PLACEHOLDER && !strchr("{}\n", text[1 + length]))
    length++;
  if (text[1 + length] != '}')
    return false;
  *found =
      (reference){.length = length + 2, .piece = {.placeholder = SIZE_MAX, .element = SIZE_MAX}};
  memcpy(found->name, text + 1, length);
  cut_format(found);
  cut_element(found);
  for (size_t i = count; i-- > 0;)
    if (strcmp(known[i].name, found->name) == 0)
      found->piece.placeholder = i;
  /* {rate: 1} is YAML, and {rate:.3} a slip. */
  if (found->bad_format)
    return found->piece.placeholder < count && !strchr(found->bad_format, ' ');
  return found->piece.placeholder < count || looks_like_name(found->name) ||
         is_near_dotted_name(found->name, known, count);
}

char *template_unknown_name(const char *text, const placeholder *known, size_t count) {
  reference found;
  for (const char *c = text; (c = strchr(c, '{')); c++)
    if ((c == text || !strchr("{$", c[-1])) && read_reference(c, known, count, &found) &&
        found.piece.placeholder == SIZE_MAX)
      return text_copy(found.name);
  return NULL;
}

static bool refuse_unknown(const reference *found, const placeholder *known, size_t count,
                           error *err) {
  const char *nearest = "";
  for (size_t i = 0; i < count; i++)
    if (!i || text_distance(found->name, known[i].name) < text_distance(found->name, nearest))
      nearest = known[i].name;
  return FAIL(err, STATUS_USAGE,
              "{%s} is no parameter; did you mean {%s}? For the text itself, double the braces",
              found->name, nearest);
}

static bool check_reference(const reference *found, const placeholder *known, size_t count,
                            error *err) {
  const template_piece *piece = &found->piece;
  if (piece->placeholder == SIZE_MAX)
    return refuse_unknown(found, known, count, err);
  const placeholder *meant = &known[piece->placeholder];
  if (found->bad_format)
    return FAIL(err, STATUS_USAGE,
                "{%s:%s} has no such format; write one like 5d, 10.4f, .6e or .8g. For the text "
                "itself, double the braces",
                meant->name, found->bad_format);
  if (piece->format.conversion && !meant->is_number)
    return FAIL(err, STATUS_USAGE, "{%s} is text, and takes no format", meant->name);
  if (piece->element == SIZE_MAX || piece->element < meant->length)
    return true;
  if (!meant->length)
    return FAIL(err, STATUS_USAGE, "{%s} is one value, and takes no index", meant->name);
  return FAIL(err, STATUS_USAGE, "{%s} has the parts {%s[0]} to {%s[%zu]}", meant->name,
              meant->name, meant->name, meant->length - 1);
}

/* With the text from `start` to `end` before it. */
static void add_piece(text_template *self, const char *start, const char *end,
                      template_piece piece) {
  piece.start = (size_t)(start - self->text);
  piece.length = (size_t)(end - start);
  *APPEND(self->pieces, self->piece_count) = piece;
}

static size_t line_of(const char *text, const char *place) {
  size_t line = 1;
  for (; text < place; text++)
    line += *text == '\n';
  return line;
}

bool template_parse(text_template *self, const char *text, const placeholder *known, size_t count,
                    size_t *line, error *err) {
  const template_piece only_text = {.placeholder = SIZE_MAX};
  *self = (text_template){.text = text_copy(text)};
  const char *pending = self->text;
  for (const char *brace = pending; (brace = strchr(brace, '{'));) {
    reference found;
    const char *before = brace > pending ? brace - 1 : "";
    if (*before == '$' || !read_reference(brace, known, count, &found)) {
      brace++;
    } else if (*before == '{' && brace[found.length] == '}') {
      add_piece(self, pending, before, only_text);
      add_piece(self, brace, brace + found.length, only_text);
      pending = brace += found.length + 1;
    } else if (check_reference(&found, known, count, err)) {
      add_piece(self, pending, brace, found.piece);
      pending = brace += found.length;
    } else {
      *line = line_of(self->text, brace);
      return false;
    }
  }
  if (*pending)
    add_piece(self, pending, strchr(pending, '\0'), only_text);
  return true;
}

void template_destroy(text_template *self) {
  free(self->text);
  free(self->pieces);
}

bool template_uses(const text_template *self, size_t placeholder_index) {
  for (size_t i = 0; i < self->piece_count; i++)
    if (self->pieces[i].placeholder == placeholder_index)
      return true;
  return false;
}

bool template_is_vector(const text_template *self, const placeholder *known) {
  const template_piece *only = self->pieces;
  return self->piece_count == 1 && !only->length && only->element == SIZE_MAX &&
         known[only->placeholder].length;
}

static column_use columns_of(const text_template *self, const template_piece *piece) {
  number_format tight = {piece->format.conversion, 0, piece->format.precision};
  /* A width that not even zero fits, as in 1.4f, stands for no columns. */
  if (strlen(number_write(tight, 0, false).text) > (size_t)piece->format.width)
    return COLUMNS_NO;
  const char *start = self->text + piece->start + piece->length, *end = strchr(start, '}') + 1;
  const template_piece *next = piece + 1 < self->pieces + self->piece_count ? piece + 1 : NULL;
  if ((piece > self->pieces && !piece->length && piece[-1].format.width) ||
      (next && !next->length && next->placeholder != SIZE_MAX) || isdigit((unsigned char)*end) ||
      (piece->length && isdigit((unsigned char)start[-1])))
    return COLUMNS_SURELY;
  while (start > self->text && isblank((unsigned char)start[-1]))
    start--;
  bool is_delimited =
      (start > self->text && strchr("=:,;([>\"'", start[-1])) || (*end && strchr(",;", *end));
  return is_delimited ? COLUMNS_NO : COLUMNS_MAYBE;
}

void template_find_columns(text_template *self) {
  for (size_t i = 0; i < self->piece_count; i++)
    if (self->pieces[i].format.width)
      self->pieces[i].format.columns = columns_of(self, &self->pieces[i]);
}

char *template_place(const text_template *self, const template_piece *piece, const char *file) {
  const char *start = self->text + piece->start + piece->length;
  char *place = file ? text_format("%s:%zu: ", file, line_of(self->text, start)) : NULL;
  text_append(&place, "%.*s}", (int)strcspn(start, "}"), start);
  return place;
}

bool template_fits(const text_template *self, const filling *values, const char *file, error *err) {
  for (size_t i = 0; i < self->piece_count; i++) {
    const template_piece *piece = &self->pieces[i];
    if (piece->format.columns != COLUMNS_SURELY)
      continue;
    const filling *value = &values[piece->placeholder];
    for (size_t k = 0; k < value->count; k++) {
      written_number out = number_write(piece->format, value->numbers[k], value->whole);
      if (!out.overflows || (piece->element != SIZE_MAX && piece->element != k))
        continue;
      char *place = template_place(self, piece, file);
      error_set(err, STATUS_FAILED,
                "%s is too narrow for %s, which would run into the next field; widen it, or bound "
                "the parameter",
                place, out.text);
      free(place);
      return false;
    }
  }
  return true;
}

static void write_number(FILE *out, const template_piece *piece, double number, bool whole) {
  fputs(number_write(piece->format, number, whole).text, out);
}

char *template_fill(const text_template *self, const filling *values) {
  char *result = NULL;
  size_t size;
  FILE *out = open_memstream(&result, &size);
  for (size_t i = 0; i < self->piece_count; i++) {
    const template_piece *piece = &self->pieces[i];
    fwrite(self->text + piece->start, 1, piece->length, out);
    if (piece->placeholder == SIZE_MAX)
      continue;
    const filling *value = &values[piece->placeholder];
    if (value->text)
      fputs(value->text, out);
    else if (piece->element != SIZE_MAX)
      write_number(out, piece, value->numbers[piece->element], value->whole);
    else
      for (size_t k = 0; k < value->count; k++) {
        fputs(k ? " " : "", out);
        write_number(out, piece, value->numbers[k], value->whole);
      }
  }
  fclose(out);
  return result;
}
