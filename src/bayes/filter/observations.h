/* The rows of the job's CSV file, as times and numbers. */
#ifndef BAYES_FILTER_OBSERVATIONS_H
#define BAYES_FILTER_OBSERVATIONS_H

#include "base/csv_table.h"
#include "bayes/filter/likelihood.h"

typedef struct {
  const char *path, *time_column; /* the latter NULL to look for one, "" to count rows */
  const char *const *columns;     /* NULL to go by the fields' names */
  const char *time_format;        /* NULL for the usual dates or numbers, "" for numbers */
  csv_format format;
  double time_unit; /* of dates, in seconds */

  size_t rows, width;
  double *times, *values; /* the latter at [row][column], NAN where missing */
  uint32_t *lines;
  char **dates; /* per row, if times were written as dates */
} observations;

/* Bad values are left in the job's options. */
void observations_declare(observations *self, const likelihood *model, options *job);
bool observations_load(observations *self, const likelihood *model, error *err);
void observations_destroy(observations *self);

static inline const double *observation_at(const observations *self, size_t row) {
  return self->values + row * self->width;
}

/* The values of the row that are not missing. */
size_t observation_count(const observations *self, size_t row);

static inline bool observation_is_whole(const observations *self, size_t row) {
  return observation_count(self, row) == self->width;
}

static inline bool observation_is_usable(const observations *self, const likelihood *model,
                                         size_t row) {
  return observation_count(self, row) >= (model->takes_partial ? 1 : self->width);
}

#endif
