/* Evaluations as columns of one length, under the names that users see. A table is an archive whose
 * arrays are the columns; an unnamed point, `x`, is one array with a row per evaluation, and so is
 * an output that has many numbers. */
#ifndef STORE_EVALUATION_TABLE_H
#define STORE_EVALUATION_TABLE_H

#include "model/record.h"

/* What of a job decides the columns. */
typedef struct {
  const parameter_list *parameters;
  size_t dimension;
  const char *score_name; /* NULL with objectives, which leave the score no column */
} table_layout;

/* From the listed records among some bytes of the journal. */
archive table_of_records(const table_layout *layout, byte_reader records);
/* The rows of all parts in turn, and the columns of all in the order of the layout, with the
 * outputs by name. An output that a part lacks is NAN there, and an evaluation that was run twice
 * keeps its first row. Destroys the parts. */
archive table_join(const table_layout *layout, archive *parts, size_t count);
/* Only the columns of some points, which are rows of doubles. */
archive table_of_points(const table_layout *layout, const double *points, size_t rows);
/* The values of an output that is one number. A new column begins as NAN. */
double *table_output_column(const table_layout *layout, archive *table, const char *output);
/* Takes from a joined table the column that only joining needs. */
void table_drop_ids(archive *table);
size_t table_rows(const archive *table);
size_t table_bytes(const archive *table);
/* A column's name as users see it, for the caller to free. */
char *table_heading(const array *column);

#endif
