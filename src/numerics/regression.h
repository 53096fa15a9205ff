/* A quadratic fitted to values at points, by weighted least squares:
 *
 *   value(z) = constant + gradient' z + z' hessian z / 2
 *
 * The points are placed once, and any number of sets of values may then be fitted at them. They
 * should be centred, and of about unit spread. */
#ifndef NUMERICS_REGRESSION_H
#define NUMERICS_REGRESSION_H

#include "numerics/algebra.h"

/* The Hessian is zero, diagonal, or whole. */
typedef enum { FIT_LINEAR, FIT_SQUARES, FIT_FULL } regression_form;

typedef struct {
  regression_form form;
  size_t dimension, terms, count;
  double *coefficients; /* the constant, the gradient, then the Hessian's diagonal or lower rows */
  double *residuals;    /* each value less the fit, times the root of its weight */
  double *roots;        /* of the weights */
  double *features;     /* [point][term], times those roots */
  double *gram;         /* of the features, as its Cholesky factor */
  bool is_well_posed;   /* the points determine every coefficient to many digits */
} regression;

size_t regression_terms(regression_form form, size_t dimension);
void regression_create(regression *self, regression_form form, size_t dimension,
                       size_t most_points);
void regression_destroy(regression *self);

/* `weights` multiply the squared residuals; NULL makes them all 1. There is at least one point. */
void regression_place(regression *self, const double *points, const double *weights, size_t count);
/* Where the points leave the fit open, it is the one with the least coefficients. False if it is
 * not finite. */
bool regression_fit(regression *self, const double *values);

double regression_predict(const regression *self, const double *point);
double regression_hessian(const regression *self, size_t row, size_t column);
/* False if the fit has no lowest point. */
bool regression_minimum(const regression *self, double *point);
/* The deviation of the residuals. Infinite unless there are more points than terms. */
double regression_misfit(const regression *self);

#endif
