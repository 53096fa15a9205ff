/* A descent on differences, with its probes as points of the search space. It moves the real
 * parameters, and holds any others. */
#ifndef OPTIMISE_LOCAL_DIFFERENCES_H
#define OPTIMISE_LOCAL_DIFFERENCES_H

#include "optimise/evaluator.h"
#include "optimise/local/descent.h"

typedef struct {
  evaluator *known;
  size_t *reals; /* which of the numbers it moves */
  descent descent;
  void *origin; /* as the field holds it */
} difference_descent;

void differences_create(difference_descent *self, evaluator *known);
void differences_destroy(difference_descent *self);
void differences_bind(difference_descent *self, archive *store);
/* `spread` has one for each number. */
void differences_begin(difference_descent *self, const void *values, const double *spread);
void differences_propose(const difference_descent *self, size_t places, point_table *to);
void differences_tell(difference_descent *self, const point_table *points, size_t row);
/* Writes the field at the point that it has reached. */
void differences_reached(const difference_descent *self, void *values);

#endif
