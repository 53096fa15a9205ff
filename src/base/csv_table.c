#include "base/csv_table.h"

#include "base/csv_number.h"
#include "base/csv_split.h"
#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_TITLE_ROWS = 100, MOST_NAMES_LISTED = 12 };

bool csv_is_missing(const char *text) {
  static const char *const spellings[] = {"",     "NA",   "N/A",  "#N/A", "NaN",
                                          "-NaN", "null", "None", "?",    "-"};
  for (size_t i = 0; i < COUNT_OF(spellings); i++)
    if (strcasecmp(text, spellings[i]) == 0)
      return true;
  return false;
}

/* NumPy writes a header as a comment. */
static const char *as_name(const char *cell, size_t column) {
  return column == 0 && strncmp(cell, "# ", 2) == 0 ? cell + 2 : cell;
}

typedef struct {
  size_t filled, numbers;
  size_t end;     /* past the last cell that is filled */
  size_t counted; /* cells that run 0, 1, 2 from the first, as pandas names columns */
} row_survey;

static row_survey survey(const csv_table *self, csv_row row) {
  row_survey found = {0};
  for (size_t column = 0; column < row.cell_count; column++) {
    const char *cell = csv_cell(self, row, column);
    written_number number = written_number_read(cell);
    if (*cell) {
      found.filled++;
      found.end = column + 1;
    }
    found.numbers += number.valid;
    found.counted +=
        number.valid && !number.mark && found.counted == column && number.value == (double)column;
  }
  return found;
}

static bool holds_name(const csv_table *self, csv_row row, const char *name) {
  for (size_t column = 0; column < row.cell_count; column++)
    if (strcasecmp(as_name(csv_cell(self, row, column), column), name) == 0)
      return true;
  return false;
}

/* A title starts with words and leaves most of the table's width empty. */
static bool is_title(const csv_table *self, csv_row row) {
  row_survey found = survey(self, row);
  const char *first = csv_cell(self, row, 0);
  if (written_number_read(first).valid || (found.numbers && csv_is_missing(first)))
    return false;
  if (row.cell_count + 1 == self->columns && found.filled > 1 && !found.numbers)
    return false; /* perhaps a header that lacks a name, which is reported */
  return row.cell_count < self->columns || (found.end == 1 && self->columns > 1) ||
         (!found.numbers && 2 * found.filled < self->columns);
}

/* The first row of the table, header or not. */
static size_t find_top(csv_table *self, const char *known_column) {
  size_t searched = smaller(self->rows - 1, MOST_TITLE_ROWS), top = 0;
  while (top < searched && is_title(self, self->body[top]))
    top++;
  for (size_t row = top; known_column && row <= searched; row++) {
    if (holds_name(self, self->body[row], known_column)) {
      self->has_header = true;
      return row;
    }
    if (survey(self, self->body[row]).numbers == self->columns)
      break;
  }
  row_survey found = survey(self, self->body[top]);
  self->has_header = !found.numbers || (found.counted >= 3 && found.counted == found.numbers);
  return top;
}

static bool repeats_header(const csv_table *self, csv_row row) {
  for (size_t column = 0; column < self->columns; column++)
    if (strcmp(csv_cell(self, row, column), csv_cell(self, self->header, column)) != 0)
      return false;
  return true;
}

static void note_decimal_marks(csv_table *self, csv_row row) {
  for (size_t column = 0; column < self->columns; column++) {
    const char *cell = csv_cell(self, row, column);
    if (!strpbrk(cell, self->shows_decimal_point ? "," : ".,"))
      continue;
    written_number number = written_number_read(cell);
    if (number.thousands == '.' || number.thousands == ',')
      self->thousands = number.thousands;
    self->shows_decimal_point |= number.mark == '.' && !number.ambiguous;
    self->shows_decimal_comma |= number.mark == ',' && !number.ambiguous;
  }
}

static bool check_width(const csv_table *self, csv_row row, error *err) {
  if (row.cell_count == self->columns ||
      (row.cell_count > self->columns && survey(self, row).end <= self->columns))
    return true;
  bool split_number = self->separator == ',' && row.cell_count > self->columns;
  return FAIL(err, STATUS_USAGE, "%s:%u: %u cell%s where the %s %zu%s", self->path, row.line,
              row.cell_count, row.cell_count == 1 ? "" : "s",
              self->has_header ? "header has" : "other rows have", self->columns,
              split_number ? "; a number with a comma in it needs quotes" : "");
}

/* One column with decimal commas looks like a title over two columns of whole numbers. */
static bool check_not_one_column(const csv_table *self, size_t top, error *err) {
  if (self->has_header || !top || self->columns != 2 || self->separator != ',')
    return true;
  for (size_t row = top; row < self->rows; row++) {
    const char *second = csv_cell(self, self->body[row], 1);
    if (second[strspn(second, "0123456789")] || strchr(csv_cell(self, self->body[row], 0), '.'))
      return true;
  }
  return FAIL(err, STATUS_USAGE,
              "%s:%u: this may be two columns or one with decimal commas; name both columns, or "
              "make the first line sep=;",
              self->path, self->body[top].line);
}

bool csv_table_read(csv_table *self, const char *path, const char *known_column, error *err) {
  *self = (csv_table){.path = text_copy(path)};
  if (!csv_split(self, err))
    return false;
  if (!self->rows)
    return FAIL(err, STATUS_USAGE, "%s: the file is empty", path);
  size_t top = find_top(self, known_column), kept = 0;
  if (!check_not_one_column(self, top, err))
    return false;
  if (self->has_header) {
    self->header = self->body[top++];
    self->columns = survey(self, self->header).end;
  }
  for (size_t i = top; i < self->rows; i++) {
    csv_row row = self->body[i];
    if (self->has_header && repeats_header(self, row))
      continue; /* files were joined */
    if (!check_width(self, row, err))
      return false;
    note_decimal_marks(self, row);
    self->body[kept++] = row;
  }
  self->rows = kept;
  return true;
}

void csv_table_destroy(csv_table *self) {
  free(self->path);
  free(self->body);
  free(self->cells);
  free(self->text);
  *self = (csv_table){0};
}

const char *csv_name(const csv_table *self, size_t column) {
  return as_name(csv_cell(self, self->header, column), column);
}

static size_t count_named(const csv_table *self, const char *name,
                          int (*compare)(const char *, const char *), size_t *last) {
  size_t count = 0;
  for (size_t column = 0; column < self->columns; column++)
    if (compare(csv_name(self, column), name) == 0) {
      *last = column;
      count++;
    }
  return count;
}

bool csv_find_column(const csv_table *self, const char *name, size_t *column, error *err) {
  if (!self->has_header)
    return FAIL(err, STATUS_USAGE, "%s:%u: no header names the columns, and \"%s\" is needed",
                self->path, self->body[0].line, name);
  size_t count = count_named(self, name, strcasecmp, column);
  if (count == 1 || count_named(self, name, strcmp, column) == 1)
    return true;
  char *names = NULL;
  for (size_t i = 0; i < smaller(self->columns, MOST_NAMES_LISTED); i++)
    text_append(&names, "%s\"%.60s\"", i ? ", " : "", csv_name(self, i));
  error_set(err, STATUS_USAGE, "%s:%u: %s column is named \"%s\"; the header has %s%s", self->path,
            self->header.line, count ? "more than one" : "no", name, names,
            self->columns > MOST_NAMES_LISTED ? " and more" : "");
  free(names);
  return false;
}

const char *csv_text(const csv_table *self, size_t row, size_t column) {
  return csv_cell(self, self->body[row], column);
}

bool csv_reject(const csv_table *self, size_t row, size_t column, error *err, const char *format,
                ...) {
  va_list arguments;
  va_start(arguments, format);
  error_vset(err, STATUS_USAGE, format, arguments);
  va_end(arguments);
  if (*csv_name(self, column))
    error_prefix(err, "%s:%u: column \"%.60s\"", self->path, self->body[row].line,
                 csv_name(self, column));
  else
    error_prefix(err, "%s:%u: column %zu", self->path, self->body[row].line, column + 1);
  return false;
}

/* Whether the rest of the file shows that the mark in 1,234 or 1.234 is a decimal one. */
static bool is_decimal_mark(const csv_table *self, char mark) {
  if (mark == '.')
    return !self->shows_decimal_comma && (self->shows_decimal_point || self->separator != ';');
  return !self->shows_decimal_point && (self->shows_decimal_comma || self->separator == ';');
}

bool csv_number(const csv_table *self, size_t row, size_t column, double *value, error *err) {
  const char *text = csv_text(self, row, column);
  written_number number = written_number_read(text);
  *value = number.valid ? number.value : NAN;
  if (!number.valid)
    return csv_is_missing(text) ||
           csv_reject(self, row, column, err, "\"%.60s\" is not a number", text);
  if (!isfinite(number.value))
    return csv_reject(self, row, column, err, "%.60s is too large", text);
  bool marks_decimals_too =
      number.mark == '.' ? self->shows_decimal_point : self->shows_decimal_comma;
  if (number.ambiguous && number.mark == self->thousands && !marks_decimals_too)
    *value = round(1000 * number.value);
  else if (number.ambiguous && !is_decimal_mark(self, number.mark))
    return csv_reject(self, row, column, err,
                      "the \"%c\" in %s may mark decimals or thousands; save the file with commas "
                      "between cells, decimal points and no thousands separators",
                      number.mark, text);
  return true;
}
