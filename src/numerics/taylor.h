/* Regression of a smooth function around the origin, with a prior on its Taylor series:
 *
 *   value(z) = constant + slope' z + z' hessian z / 2 + cubic and quartic terms + noise
 *
 * The constant and the slope are free. The Hessian's entries are normal with one deviation, and
 * each higher order is smaller by the point's distance over `length`. With few points and no noise
 * that is Powell's interpolation of least Frobenius norm. With many it is a quadratic regression,
 * in which distant points count for as little as the higher orders make them.
 *
 * It is kriging with a polynomial kernel and a linear trend, so all that it gives is a weighted sum
 * of the values, and any number of functions can share the weights. Variances are in units of the
 * Hessian's, which the values then tell. */
#ifndef NUMERICS_TAYLOR_H
#define NUMERICS_TAYLOR_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  size_t dimension, count;
  const double *points; /* borrowed */
  double length;
  double log_determinant; /* the part of -2 log likelihood that does not depend on the values */
  double *products;       /* of each two points */
  double *factor;         /* Cholesky's, of the values' covariance */
  double *trend;          /* a row for the constant and for each coordinate, whitened by that */
  double *trend_factor;   /* Cholesky's, of those rows' products */
} taylor_fit;

void taylor_create(taylor_fit *self, const double *points, size_t count, size_t dimension);
void taylor_destroy(taylor_fit *self);
/* Must come before the rest. `noise` has a variance for each point. */
bool taylor_weigh(taylor_fit *self, double length, const double *noise);

/* The whitened sum of squares that the trend leaves of the values, which it overwrites. Over the
 * count less the trend's terms, it estimates the Hessian's variance. */
double taylor_misfit(const taylor_fit *self, double *values);
/* Overwrites the values. */
void taylor_hessian(const taylor_fit *self, double *values, double *hessian);
/* The weights that give the constant, and then each slope: a row of `count` for each. */
void taylor_slope_weights(const taylor_fit *self, double *weights);
/* The weights that give the value at a point, without its noise. */
void taylor_value_weights(const taylor_fit *self, const double *point, double *weights);
/* For many points, the value is quicker as the sum of products of a function's coefficients and
 * a point's terms. Both have one for each of the fitted points, the constant and each coordinate.
 * The first overwrites the values, and returns their misfit. */
double taylor_coefficients(const taylor_fit *self, double *values);
void taylor_terms(const taylor_fit *self, const double *point, double *terms);
void taylor_slope_covariance(const taylor_fit *self, double *covariance);

#endif
