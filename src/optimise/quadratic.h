/* A quadratic fitted to the latest scores: linear at first, then with squares, then with all
 * products, as points allow. */
#ifndef OPTIMISE_QUADRATIC_H
#define OPTIMISE_QUADRATIC_H

#include "base/archive.h"

typedef struct {
  size_t dimension, capacity;
  double *points, *losses; /* oldest first */
  int64_t count;
  /* The fit, which follows from the above. With no terms there is no model. */
  size_t terms;
  double *origin, *units, *coefficients, *features;
} quadratic;

double quadratic_bytes(size_t dimension);
void quadratic_create(quadratic *self, size_t dimension);
void quadratic_destroy(quadratic *self);
void quadratic_bind(quadratic *self, archive *store);

void quadratic_forget(quadratic *self);
void quadratic_add(quadratic *self, const double *point, double loss);
void quadratic_fit(quadratic *self);
/* The loss, up to a constant. */
double quadratic_predict(const quadratic *self, const double *point);
/* False if the model has no lowest point. */
bool quadratic_minimum(const quadratic *self, double *point);
/* The rank correlation of the model with the latest losses. */
double quadratic_agreement(const quadratic *self, size_t latest);

#endif
