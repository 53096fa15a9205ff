/* From a file to rows of cells; csv_table.c finds the table among them. */
#ifndef BASE_CSV_SPLIT_H
#define BASE_CSV_SPLIT_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum { CSV_MAX_BYTES = 256 * 1000 * 1000, CSV_MAX_ROWS = 10 * 1000 * 1000 };

typedef struct {
  uint32_t line, first_cell, cell_count;
} csv_row;

typedef struct {
  char separator;
  size_t count, width; /* the latter is the commonest number of cells in the first rows */
  csv_row *rows;       /* those that are not empty */
  uint32_t *cells;     /* offsets into text */
  char *text;
} csv_sheet;

/* Finds the separator, unless the sheet has one. The caller frees the arrays. */
bool csv_split(csv_sheet *self, const char *path, error *err);

#endif
