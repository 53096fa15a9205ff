/* The record of a learner's population: a row for each line in each generation, with the row that
 * it went on from. Nothing but reports reads it. */
#ifndef DSML_LEARNERS_POPULATION_H
#define DSML_LEARNERS_POPULATION_H

#include "dsml/settings.h"

/* Zeroed but for the settings, it is empty. */
typedef struct {
  const dsml_settings *settings;
  double *table;
  int64_t rows;
} population_record;

double population_bytes(const dsml_settings *settings);
void population_destroy(population_record *self);
/* When saving, it notes which row `answer` is. */
void population_bind(population_record *self, archive *store, const void *answer);
/* For a trial whose rows are whole states, each advanced and scored once. */
void population_add(population_record *self, const trial *done);

#endif
