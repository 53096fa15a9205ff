/* The series and continued fractions are those of NIST's Digital Library of Mathematical
 * Functions: 7.12.1, 8.7.1, 8.9.2 and 8.17.22. */
#include "space/tails.h"

#include <float.h>
#include <math.h>

enum { MOST_TERMS = 100000 }; /* they need a few times the root of the shape */

double log_sum_of(double a, double b) {
  return a == b ? a + M_LN2 : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

double log_difference_of(double a, double b) {
  if (!(a > b))
    return -INFINITY;
  return a + (a - b < M_LN2 ? log(-expm1(b - a)) : log1p(-exp(b - a)));
}

static log_tails from_below(double below, double density) {
  return (log_tails){below, log_difference_of(0, below), density};
}

static double log_gamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

log_tails normal_tails(double z) {
  const double underflows = -35;
  if (z > 0)
    return tails_mirrored(normal_tails(-z));
  double density = -(z * z + log(2 * M_PI)) / 2, w = 1 / (z * z);
  return from_below(z > underflows
                        ? log(erfc(-z * M_SQRT1_2) / 2)
                        : density - log(-z) + log1p(-w * (1 - 3 * w * (1 - 5 * w * (1 - 7 * w)))),
                    density);
}

log_tails laplace_tails(double x) {
  return x > 0 ? tails_mirrored(laplace_tails(-x)) : from_below(x - M_LN2, x - M_LN2);
}

/* 1 / (1 + d1 / (1 + d2 / ...)), from the front by Lentz's method. It begins as {1, 1, 0}. */
typedef struct {
  double value, numerators, denominators;
} fraction;

/* Returns how much that changed it, relatively. */
static double extend(fraction *self, double term) {
  const double tiny = 1e-300;
  self->denominators = 1 / (1 + term * self->denominators + tiny);
  self->numerators = 1 + term / self->numerators + tiny;
  self->value /= self->numerators * self->denominators;
  return fabs(self->numerators * self->denominators - 1);
}

log_tails gamma_tails(double shape, double log_x) {
  double x = exp(log_x), density = shape * log_x - x - log_gamma(shape);
  if (isinf(x))
    return (log_tails){0, -INFINITY, -INFINITY};
  if (x < shape + 1) {
    double term = 1 / shape, sum = term;
    for (int k = 1; k < MOST_TERMS && term > DBL_EPSILON * sum; k++)
      sum += term *= x / (shape + k);
    return from_below(density + log(sum), density);
  }
  /* The even part of Legendre's fraction, whose terms do not cancel. */
  fraction rest = {1, 1, 0};
  double first = x + 1 - shape;
  for (int k = 1; k < MOST_TERMS; k++)
    if (extend(&rest, k * (shape - k) / (first + 2 * k - 2) / (first + 2 * k)) <= DBL_EPSILON)
      break;
  return tails_mirrored(from_below(density + log(rest.value / first), density));
}

log_tails beta_tails(double a, double b, double logit_x) {
  if (logit_x > log(a + 1) - log(b + 1))
    return tails_mirrored(beta_tails(b, a, -logit_x));
  double log_x = -log_sum_of(0, -logit_x), x = exp(log_x);
  double density =
      a * log_x - b * log_sum_of(0, logit_x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b);
  fraction rest = {1, 1, 0};
  for (int m = 0; m < MOST_TERMS; m++) {
    double next = a + 2 * m + 1;
    double change = extend(&rest, -(a + m) * (a + b + m) * x / (next - 1) / next);
    if (change + extend(&rest, (m + 1) * (b - m - 1) * x / next / (next + 1)) <= 2 * DBL_EPSILON)
      break;
  }
  return from_below(density + log(rest.value / a), density);
}

/* freedom / (freedom + x^2) has a beta distribution. */
log_tails student_tails(double freedom, double asinh_x) {
  if (asinh_x > 0)
    return tails_mirrored(student_tails(freedom, -asinh_x));
  double logit = log(freedom) - 2 * (log_difference_of(-asinh_x, asinh_x) - M_LN2);
  double density = log_gamma((freedom + 1) / 2) - log_gamma(freedom / 2) - log(freedom * M_PI) / 2 -
                   (freedom + 1) / 2 * log_sum_of(0, -logit) + log_sum_of(asinh_x, -asinh_x) -
                   M_LN2;
  return from_below((asinh_x ? beta_tails(freedom / 2, 0.5, logit).below : 0) - M_LN2, density);
}
