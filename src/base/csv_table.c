#include "base/csv_table.h"

#include "base/csv.h"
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

static const char *cell_of(const csv_table *self, csv_row row, size_t column) {
  const char *cell =
      column < row.cell_count ? self->sheet.text + self->sheet.cells[row.first_cell + column] : "";
  return cell + (*cell == '\'' && csv_looks_like_formula(cell));
}

/* NumPy writes a header as a comment. */
static const char *name_in(const csv_table *self, csv_row row, size_t column) {
  const char *cell = cell_of(self, row, column);
  return column == 0 && strncmp(cell, "# ", 2) == 0 ? cell + 2 : cell;
}

static size_t count_named(const csv_table *self, csv_row row, const char *name,
                          int (*compare)(const char *, const char *), size_t *last) {
  size_t count = 0;
  for (size_t column = 0; column < row.cell_count; column++)
    if (compare(name_in(self, row, column), name) == 0) {
      *last = column;
      count++;
    }
  return count;
}

typedef struct {
  size_t filled, numbers;
  size_t end;     /* past the last cell that is filled */
  size_t counted; /* cells that run 0, 1, 2 from the first, as pandas names columns */
} row_survey;

static row_survey survey(const csv_table *self, csv_row row) {
  row_survey found = {0};
  for (size_t column = 0; column < row.cell_count; column++) {
    const char *cell = cell_of(self, row, column);
    found.filled += *cell != '\0';
    found.end = *cell ? column + 1 : found.end;
    found.numbers += csv_possible_marks(cell) != CSV_NO_MARK;
    found.counted += found.counted == column && !strpbrk(cell, ".,") &&
                     csv_parse_number(cell, CSV_POINT) == (double)column;
  }
  return found;
}

/* A title starts with words and leaves most of the table's `width` empty. */
static bool is_title(const csv_table *self, csv_row row, size_t width) {
  row_survey found = survey(self, row);
  const char *first = cell_of(self, row, 0);
  if (csv_possible_marks(first) || (found.numbers && csv_is_missing(first)))
    return false;
  if (row.cell_count + 1 == self->columns && found.filled > 1 && !found.numbers)
    return false; /* perhaps a header that lacks a name, which is reported */
  return row.cell_count < self->columns || (found.end == 1 && width > 1) ||
         (!found.numbers && 2 * found.filled < width);
}

/* The first row of the table, header or not. */
static size_t find_top(csv_table *self, const char *known_column) {
  const csv_row *rows = self->sheet.rows;
  size_t searched = smaller(self->sheet.count - 1, MOST_TITLE_ROWS), top = 0, width = 0, column;
  self->columns = self->sheet.width;
  for (size_t row = 0; row <= searched; row++)
    width = larger(width, smaller(survey(self, rows[row]).end, self->columns));
  while (top < searched && is_title(self, rows[top], width))
    top++;
  for (size_t row = top; known_column && row <= searched; row++) {
    if ((self->has_header = count_named(self, rows[row], known_column, strcasecmp, &column)))
      return row;
    if (survey(self, rows[row]).numbers == self->columns)
      break;
  }
  row_survey found = survey(self, rows[top]);
  self->has_header = !found.numbers || (found.counted >= 3 && found.counted == found.numbers);
  return top;
}

/* Where files were joined. */
static bool repeats_header(const csv_table *self, csv_row row) {
  for (size_t column = 0; self->has_header && column < self->columns; column++)
    if (strcmp(cell_of(self, row, column), cell_of(self, self->header, column)) != 0)
      return false;
  return self->has_header;
}

static bool check_width(const csv_table *self, csv_row row, error *err) {
  bool is_long = row.cell_count > self->columns;
  return row.cell_count == self->columns || (is_long && survey(self, row).end <= self->columns) ||
         FAIL(err, STATUS_USAGE, "%s:%u: %u cell%s where the %s %zu%s", self->path, row.line,
              row.cell_count, row.cell_count == 1 ? "" : "s",
              self->has_header ? "header has" : "other rows have", self->columns,
              is_long && self->sheet.separator == ',' ? "; a number with a comma in it needs quotes"
                                                      : "");
}

bool csv_table_read(csv_table *self, const char *path, const char *known_column, csv_format format,
                    error *err) {
  *self = (csv_table){.path = text_copy(path), .format = format};
  if (!csv_split(&self->sheet, path, err))
    return false;
  size_t top = find_top(self, known_column);
  /* One column with decimal commas looks like a title over two columns. */
  bool is_torn = known_column && !self->has_header && top && self->columns == 2 &&
                 self->sheet.separator == ',';
  if (is_torn && !format.decimal_mark && format.key)
    return FAIL(err, STATUS_USAGE,
                "%s:%u: no header names two columns; if they are one, set %s to \"comma\"", path,
                self->sheet.rows[top].line, format.key);
  if (format.decimal_mark == CSV_COMMA && (is_torn || self->columns == 1)) {
    self->sheet.separator = ';';
    if (!csv_split(&self->sheet, path, err))
      return false;
    top = find_top(self, known_column);
  }
  self->likely_mark = self->sheet.separator == ';' ? CSV_COMMA : CSV_POINT;
  self->body = self->sheet.rows;
  if (self->has_header) {
    self->header = self->body[top++];
    self->columns = survey(self, self->header).end;
  }
  for (size_t row = top; row < self->sheet.count; row++) {
    if (!check_width(self, self->body[row], err))
      return false;
    if (!repeats_header(self, self->body[row]))
      self->body[self->rows++] = self->body[row];
  }
  return true;
}

void csv_table_destroy(csv_table *self) {
  free(self->path);
  free(self->sheet.rows);
  free(self->sheet.cells);
  free(self->sheet.text);
  *self = (csv_table){0};
}

const char *csv_name(const csv_table *self, size_t column) {
  return name_in(self, self->header, column);
}

bool csv_find_column(const csv_table *self, const char *name, size_t *column, error *err) {
  if (!self->has_header)
    return FAIL(err, STATUS_USAGE, "%s:%u: no header names the columns, and \"%s\" is needed",
                self->path, self->body[0].line, name);
  size_t count = count_named(self, self->header, name, strcasecmp, column);
  if (count == 1 || count_named(self, self->header, name, strcmp, column) == 1)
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
  return cell_of(self, self->body[row], column);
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

static bool has_mark(const char *text, csv_mark mark) {
  return strchr(text, mark == CSV_POINT ? '.' : ',');
}

void csv_use_columns(csv_table *self, const size_t *columns, size_t count) {
  unsigned shown = 0;
  for (size_t row = 0; !self->format.decimal_mark && row < self->rows; row++)
    for (size_t i = 0; i < count; i++) {
      const char *text = csv_text(self, row, columns[i]);
      /* Only the other mark can add to what is shown. */
      csv_mark mark =
          strpbrk(text, shown == CSV_POINT ? "," : ".,") ? csv_possible_marks(text) : CSV_NO_MARK;
      if (mark == CSV_POINT || mark == CSV_COMMA) {
        shown |= mark;
        self->has_thousands |= has_mark(text, CSV_EITHER_MARK ^ mark);
      }
    }
  /* Any other column may cast doubt on the separator's evidence, but never changes a value. */
  csv_mark rival = CSV_EITHER_MARK ^ self->likely_mark;
  for (size_t i = 0; !shown && i < self->rows * self->columns; i++) {
    const char *text = csv_text(self, i / self->columns, i % self->columns);
    if (has_mark(text, rival) && csv_possible_marks(text) == rival)
      shown = CSV_EITHER_MARK;
  }
  if (shown)
    self->likely_mark = shown;
}

bool csv_number(const csv_table *self, size_t row, size_t column, double *value, error *err) {
  const char *text = csv_text(self, row, column);
  csv_mark mark = self->format.decimal_mark;
  if (!mark)
    mark = strpbrk(text, ".,") ? csv_possible_marks(text) : CSV_POINT;
  if (mark == CSV_EITHER_MARK) {
    mark = self->likely_mark;
    if (mark == CSV_EITHER_MARK || !(has_mark(text, mark) || self->has_thousands))
      return csv_reject(
          self, row, column, err,
          "the \"%c\" in %s may mark decimals or thousands; set %s to \"point\" or \"comma\"",
          *strpbrk(text, ".,"), text, self->format.key ? self->format.key : "the decimal mark");
  }
  *value = mark ? csv_parse_number(text, mark) : NAN;
  if (isinf(*value))
    return csv_reject(self, row, column, err, "%.60s is too large", text);
  const char *stated = mark == CSV_POINT ? " with a decimal point" : " with a decimal comma";
  return !isnan(*value) || csv_is_missing(text) ||
         csv_reject(self, row, column, err, "\"%.60s\" is not a number%s", text,
                    self->format.decimal_mark ? stated : "");
}
