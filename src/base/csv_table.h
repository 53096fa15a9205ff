/* Reading a table from CSV as people save it: any of four separators, decimal commas, a byte-order
 * mark, any line ending, empty rows, a title above the header. What could be read in two ways is
 * refused, with the file, the line and the cause. */
#ifndef BASE_CSV_TABLE_H
#define BASE_CSV_TABLE_H

#include "base/csv_number.h"
#include "base/csv_split.h"

typedef struct {
  csv_mark decimal_mark; /* CSV_NO_MARK if it is not known */
  const char *key;       /* the job's key for it, which messages name; or NULL */
} csv_format;

typedef struct {
  char *path;
  size_t rows, columns; /* rows of data; there may be none under a header */
  bool has_header;
  csv_row header, *body;

  /* The rest is private. */
  csv_sheet sheet;
  csv_format format;
  csv_mark likely_mark; /* for 1.234 and 1,234 */
  bool has_thousands;
} csv_table;

/* `known_column`, if not NULL, is a name that the header should hold, which tells the header from
 * whatever stands above it. Destroy the table after a failure too. */
bool csv_table_read(csv_table *self, const char *path, const char *known_column, csv_format format,
                    error *err);
void csv_table_destroy(csv_table *self);

/* "" without a header. */
const char *csv_name(const csv_table *self, size_t column);
/* Blind to case, unless that leaves a choice. The message lists the columns that there are. */
bool csv_find_column(const csv_table *self, const char *name, size_t *column, error *err);
/* Without quotes or surrounding spaces. */
const char *csv_text(const csv_table *self, size_t row, size_t column);
/* Names the columns that will be read as numbers, so that their other cells can show what 1.234 and
 * 1,234 mean. Without this call the separator alone does. */
void csv_use_columns(csv_table *self, const size_t *columns, size_t count);
/* A finite number, or NAN for a missing value. */
bool csv_number(const csv_table *self, size_t row, size_t column, double *value, error *err);
/* Sets "FILE:LINE: column NAME: MESSAGE" and returns false. */
bool csv_reject(const csv_table *self, size_t row, size_t column, error *err, const char *format,
                ...) PRINTF_LIKE(5);

/* Whether a cell is empty, NA, N/A, #N/A, NaN, null, None, ? or -. */
bool csv_is_missing(const char *text);

#endif
