/* The parameters of a posterior, and their prior. A point has a coordinate for each that is not
 * held still: its value, or the logarithm of that, in units of its prior's width. */
#ifndef BAYES_POSTERIOR_PRIOR_H
#define BAYES_POSTERIOR_PRIOR_H

#include "algorithm/algorithm.h"
#include "space/axis.h"
#include "space/marginal.h"

/* Fitting a quadratic costs the sixth power of their number. */
enum { MOST_UNKNOWNS = 50 };

typedef struct {
  const char *name;
  axis axis;
  double unit;
  marginal marginal; /* of the coordinate */
} unknown;

typedef struct {
  const field *field;
  size_t dimension;
  unknown unknowns[MOST_UNKNOWNS];
  void *held; /* the field, with the values that are held still */
} prior;

/* Bad values are left in the job's options. */
void prior_read(prior *self, algorithm_setup *setup);
void prior_destroy(prior *self);

double prior_log_density(const prior *self, const double *point);
void prior_draw(const prior *self, uint64_t key, double *point);
/* Writes the field for a point. */
void prior_decode(const prior *self, const double *point, void *values);

#endif
