/* What the Gaussian families borrow from CMA-ES (Hansen and Ostermeier, 2001): two fading sums of
 * the mean's steps, measured in the distribution's own deviations. The length of one sets the step
 * size, and the other is a direction in which to widen. */
#ifndef CNS_PATHS_H
#define CNS_PATHS_H

#include "algo/cns/family.h"

typedef struct {
  size_t dimension;
  double *size_path, *shape_path;
  double filled; /* the size path's variance under random selection, which rises to 1 */
} paths;

void paths_create(paths *self, size_t dimension);
void paths_destroy(paths *self);
void paths_bind(paths *self, archive *store);
void paths_reset(paths *self);
/* Adds the mean's step, and returns the log of the factor by which the step size should change.
 * The shape path fades at `shape_rate`. */
double paths_extend(paths *self, const double *step, const selection *chosen, double shape_rate);

/* The most that one generation's samples may change the shape. */
static inline double fastest_rate(const selection *chosen) {
  return chosen->patient ? 0.1 : chosen->full_rate ? 1 : 0.5;
}

#endif
