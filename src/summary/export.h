/* A run's answer, or its evaluations, as text for other programs. */
#ifndef SUMMARY_EXPORT_H
#define SUMMARY_EXPORT_H

#include "engine/stored_run.h"

#include <stdio.h>

/* `only` names one field, or is NULL for all. Named parameters stand in for their field.
 *
 * CSV has a row NAME,VALUE for each number; one field alone is instead a grid without a header.
 * JSON is an object of nested lists, with null for what is not finite. */
bool export_csv(const stored_run *source, const char *only, FILE *out, error *err);
bool export_json(const stored_run *source, const char *only, FILE *out, error *err);

/* A table of evaluations: in CSV a row for each, in JSON a list for each column. */
void export_table_csv(const archive *table, const parameter_list *named, FILE *out);
void export_table_json(const archive *table, const parameter_list *named, FILE *out);

#endif
