/* A run's answer, or a table of it, as text for other programs. */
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

/* These fill a table, which is to be destroyed after a failure too. A posterior has a row for each
 * sample, with the parameters, the noise if that was inferred, and the loss. */
bool export_samples(const stored_run *source, archive *table, error *err);
bool export_front(const stored_run *source, archive *table, error *err);

/* A table of points: in CSV a row for each, in JSON a list for each column. */
void export_table_csv(const archive *table, const parameter_list *named, FILE *out);
void export_table_json(const archive *table, const parameter_list *named, FILE *out);

#endif
