/* Reading a table from CSV as people save it: any of four separators, decimal commas, a byte-order
 * mark, any line ending, empty rows, a title above the header. What could be read in two ways is
 * refused, with the file, the line and the cause. */
#ifndef BASE_CSV_TABLE_H
#define BASE_CSV_TABLE_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum { CSV_MAX_BYTES = 256 * 1000 * 1000, CSV_MAX_ROWS = 10 * 1000 * 1000 };

typedef struct {
  uint32_t line;
  uint32_t first_cell, cell_count;
} csv_row;

typedef struct {
  char *path;
  size_t rows, columns; /* rows of data; there may be none under a header */
  bool has_header;

  /* The rest is private. */
  char separator, thousands;
  bool shows_decimal_point, shows_decimal_comma;
  csv_row header, *body;
  uint32_t *cells; /* offsets into text */
  char *text;
} csv_table;

/* `known_column`, if not NULL, is a name that the header should hold, which tells the header from
 * whatever stands above it. Destroy the table after a failure too. */
bool csv_table_read(csv_table *self, const char *path, const char *known_column, error *err);
void csv_table_destroy(csv_table *self);

/* "" without a header. */
const char *csv_name(const csv_table *self, size_t column);
/* Blind to case, unless that leaves a choice. The message lists the columns that there are. */
bool csv_find_column(const csv_table *self, const char *name, size_t *column, error *err);
/* Without quotes or surrounding spaces. */
const char *csv_text(const csv_table *self, size_t row, size_t column);
/* A finite number, or NAN for a missing value. */
bool csv_number(const csv_table *self, size_t row, size_t column, double *value, error *err);
/* Sets "FILE:LINE: column NAME: MESSAGE" and returns false. */
bool csv_reject(const csv_table *self, size_t row, size_t column, error *err, const char *format,
                ...) PRINTF_LIKE(5);

/* Whether a cell is empty, NA, N/A, #N/A, NaN, null, None, ? or -. */
bool csv_is_missing(const char *text);

#endif
