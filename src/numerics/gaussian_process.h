/* Regression by a Gaussian process with a constant mean, a Matérn 5/2 kernel and a length for each
 * coordinate. The equations cited are those of Rasmussen and Williams, "Gaussian Processes for
 * Machine Learning", 2006. Points lie in the unit cube. */
#ifndef NUMERICS_GAUSSIAN_PROCESS_H
#define NUMERICS_GAUSSIAN_PROCESS_H

#include "numerics/warp.h"

#include <math.h>
#include <stdbool.h>

enum { GP_MOST_DIMENSIONS = 40, GP_LANES = 32 };

typedef struct {
  size_t dimension;
  bool is_circle[GP_MOST_DIMENSIONS];       /* whether 1 is the same as 0 */
  double usual_lengths[GP_MOST_DIMENSIONS]; /* the medians of their priors */
} gp_domain;

/* The distance along one coordinate. Labels are whole numbers, so any two are 1 apart. The square
 * of a circle's has no negative Fourier coefficient, which keeps the kernel positive definite. */
static inline double gp_gap(double a, double b, double is_circle) {
  double gap = fabs(a - b);
  gap = (gap + 1 - fabs(gap - 1)) / 2; /* the lesser of it and 1, in a form that vectorises */
  return gap * (1 - is_circle * gap);
}

typedef struct {
  const gp_domain *domain;
  size_t capacity, count;
  double lengths[GP_MOST_DIMENSIONS];
  double noise; /* its variance, as a fraction of the signal's */
  int bend;     /* which of the WARPS */

  warp warp; /* all else is of the warped values */
  double mean, variance;
  double *columns;  /* the points, by coordinate */
  double *factor;   /* L, with L L' = correlations + noise I */
  double *whitened; /* L^-1 (values - mean) */
  double *work;
} gaussian_process;

typedef struct {
  double means[GP_LANES], variances[GP_LANES]; /* without the noise */
} gp_forecast;

/* Points are rows. A value may be infinite, but not NaN. */
typedef struct {
  const double *points, *values;
  size_t count;
  double origin; /* of the warp */
} gp_data;

bool gp_data_varies(gp_data data);

void gp_create(gaussian_process *self, const gp_domain *domain, size_t capacity);
void gp_destroy(gaussian_process *self);

/* Chooses the lengths, the noise and the bend that are most probable, from these data alone. */
void gp_fit(gaussian_process *self, gp_data data, bool expects_noise);
/* Conditions on these data and no others, and estimates the mean and the variance. */
void gp_condition(gaussian_process *self, gp_data data);
/* Conditions on a point as if it had scored what is expected: no mean moves, and variances fall.
 * Lowering `count` again forgets it. Does nothing without room. */
void gp_believe(gaussian_process *self, const double *point);
/* For up to GP_LANES points, which are quicker together. */
void gp_predict(gaussian_process *self, const double *points, size_t count, gp_forecast *result);

/* What is minimised by gp_fit, but for the priors: minus the log likelihood of the values, up to a
 * constant, under the best bend, which it sets. The gradient is by the log of each length and then
 * of the noise. */
double gp_misfit(gaussian_process *self, gp_data data, double *gradient);

/* For a standard normal x, the logs of P(x < z) and of E max(z - x, 0), even far into the tail. */
double log_normal_below(double z);
double log_normal_improvement(double z);

#endif
