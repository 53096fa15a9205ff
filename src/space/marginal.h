/* The prior of one number on its own scale: one of a family, cut off at any bound. */
#ifndef SPACE_MARGINAL_H
#define SPACE_MARGINAL_H

#include <math.h>
#include <stdbool.h>

typedef enum {
  PRIOR_NORMAL,
  PRIOR_UNIFORM,
  PRIOR_STUDENT,
  PRIOR_LAPLACE,
  PRIOR_GAMMA,
  PRIOR_LOG_GAMMA, /* these two are of the logarithm of such a value */
  PRIOR_LOG_INVERSE_GAMMA,
  PRIOR_BETA
} prior_family;

typedef struct {
  double low, high;       /* within the family's own range */
  double mean, deviation; /* of a normal before the cut; for the others, location and scale */
  prior_family family;
  double a, b; /* a shape, or the degrees of freedom; and a beta's second shape */
} marginal;

marginal marginal_uniform(double low, double high);
/* Minus infinity outside the bounds. */
double marginal_log_density(const marginal *self, double x);
/* The probability of a value below x. */
double marginal_below(const marginal *self, double x);
/* The value that lies as far out in this distribution as z does in the standard normal; and back,
 * which is infinite on a bound. */
double marginal_from_normal(const marginal *self, double z);
double marginal_to_normal(const marginal *self, double x);

/* About its deviation after the cut, and finite even where that is not. */
double marginal_width(const marginal *self);

#endif
