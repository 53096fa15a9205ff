#include "bayes/emulation/drawn.h"

#include <stdlib.h>
#include <string.h>

drawn_points drawn_create(size_t count, size_t dimension) {
  double *values = allocate(count * (dimension + 2), sizeof *values);
  return (drawn_points){0, values, values + count * dimension, values + count * (dimension + 1)};
}

void drawn_keep(drawn_points *to, const drawn_points *from, size_t index, size_t d) {
  memcpy(to->points + to->count * d, from->points + index * d, d * sizeof(double));
  to->log_priors[to->count] = from->log_priors[index];
  to->log_sources[to->count++] = from->log_sources[index];
}

void drawn_destroy(drawn_points *self) {
  free(self->points);
  *self = (drawn_points){0};
}

bool drawn_consult(drawn_points *self, const prior *before, error *err) {
  if (!prior_log_factors(before, self->points, self->count, self->log_priors, err))
    return false;
  for (size_t i = 0; i < self->count; i++)
    self->log_priors[i] += prior_log_density(before, self->points + i * before->dimension);
  return true;
}
