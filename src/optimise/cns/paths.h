/* What the Gaussian families borrow from CMA-ES (Hansen and Ostermeier, 2001): two fading sums of
 * the mean's steps, measured in the distribution's own deviations. The length of one sets the step
 * size, and the other is a direction in which to widen. */
#ifndef OPTIMISE_CNS_PATHS_H
#define OPTIMISE_CNS_PATHS_H

#include "optimise/cns/family.h"

typedef struct {
  size_t dimension;
  double *size_path, *shape_path;
  double haste;  /* how many times as fast as CMA-ES's the size path fades; 1 unless set */
  double filled; /* the size path's variance under random selection, which rises to 1 */
} paths;

void paths_create(paths *self, size_t dimension);
void paths_destroy(paths *self);
void paths_bind(paths *self, archive *store);
void paths_reset(paths *self);
/* The mean's step, in which the worse samples push with this share of the better ones' pull. It is
 * scaled to the length that the better ones alone would give by chance, as the paths expect.
 * Returns the stride that suits it. */
double paths_repelled_step(const paths *self, const sample_set *samples, const selection *chosen,
                           double share, double *step);
/* Adds the mean's step, and returns the log of the factor by which the step size should change.
 * The shape path fades at `shape_rate`. */
double paths_extend(paths *self, const double *step, const selection *chosen, double shape_rate);

/* The most that one generation's samples may change the shape. The tenth is our own. */
static inline double fastest_rate(const selection *chosen) {
  return chosen->patient ? 0.1 : 1;
}

#endif
