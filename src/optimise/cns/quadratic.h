/* A quadratic fitted to the archive's latest points of the search under way: linear at first, then
 * with squares, then with all products, as points allow. */
#ifndef OPTIMISE_CNS_QUADRATIC_H
#define OPTIMISE_CNS_QUADRATIC_H

#include "numerics/regression.h"
#include "optimise/evaluator.h"

typedef struct {
  const evaluator *known;
  int64_t points; /* that it had to choose from; 0 if there is no fit */
  double lowest;  /* of their losses */
  double *origin, *units, *scaled;
  regression fit;
} quadratic;

/* The most points that it reads. */
size_t quadratic_window(size_t dimension);
double quadratic_bytes(size_t dimension);
void quadratic_create(quadratic *self, const evaluator *known);
void quadratic_destroy(quadratic *self);
void quadratic_bind(quadratic *self, archive *store);
void quadratic_fit(quadratic *self);
double quadratic_predict(const quadratic *self, const double *point);
/* False if it has no lowest point. */
bool quadratic_minimum(const quadratic *self, double *point);
/* Its rank correlation with the latest losses. */
double quadratic_agreement(const quadratic *self, size_t latest);

#endif
