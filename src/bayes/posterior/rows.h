/* A table of numbers that grows, and is saved with as many rows as it has. */
#ifndef BAYES_POSTERIOR_ROWS_H
#define BAYES_POSTERIOR_ROWS_H

#include "base/archive.h"

typedef struct {
  size_t width, count;
  double *values; /* for the owner to free */
} row_table;

static inline double *rows_at(const row_table *self, size_t index) {
  return self->values + index * self->width;
}

/* Returns the first of the new rows, which are zeroed. */
double *rows_add(row_table *self, size_t count);
void rows_bind(row_table *self, archive *store, const char *name);

#endif
