/* From a file to rows of cells; csv_table.c finds the table among them. */
#ifndef BASE_CSV_SPLIT_H
#define BASE_CSV_SPLIT_H

#include "base/csv_table.h"

/* Fills the table's separator, text and cells, and its body with every row that is not empty. Its
 * columns are the commonest number of cells in the first rows. */
bool csv_split(csv_table *table, error *err);

static inline const char *csv_cell(const csv_table *table, csv_row row, size_t column) {
  return column < row.cell_count ? table->text + table->cells[row.first_cell + column] : "";
}

#endif
