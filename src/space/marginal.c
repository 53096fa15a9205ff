#include "space/marginal.h"

static double normal_below(double z) {
  return erfc(-z * M_SQRT1_2) / 2;
}

static double normal_log_density(double z) {
  return -(z * z + log(2 * M_PI)) / 2;
}

/* Newton's method on the probability's logarithm, which is concave, from below the root. */
static double normal_quantile(double p) {
  double tail = fmax(fmin(p, 1 - p), 1e-300), z = -sqrt(-2 * log(tail));
  for (int step = 0; step < 8; step++)
    z -= log(normal_below(z) / tail) * normal_below(z) / exp(normal_log_density(z));
  return p < 0.5 ? z : -z;
}

static double uncut_below(const marginal *self, double x) {
  return normal_below((x - self->mean) / self->deviation);
}

static double mass_of(const marginal *self) {
  double unit = M_SQRT2 * self->deviation;
  return (erf((self->high - self->mean) / unit) + erf((self->mean - self->low) / unit)) / 2;
}

marginal marginal_uniform(double low, double high) {
  return (marginal){low, high, low / 2 + high / 2, (high - low) / sqrt(12), true};
}

double marginal_log_density(const marginal *self, double x) {
  if (!(x >= self->low && x <= self->high))
    return -INFINITY;
  if (self->is_uniform)
    return -log(self->high - self->low);
  return normal_log_density((x - self->mean) / self->deviation) -
         log(self->deviation * mass_of(self));
}

double marginal_below(const marginal *self, double x) {
  if (self->is_uniform)
    return (x - self->low) / (self->high - self->low);
  return (uncut_below(self, x) - uncut_below(self, self->low)) / mass_of(self);
}

double marginal_from_normal(const marginal *self, double z) {
  /* The upper tail has its digits only when it is counted from above. */
  if (z > 0)
    return -marginal_from_normal(
        &(marginal){-self->high, -self->low, -self->mean, self->deviation, self->is_uniform}, -z);
  double p = normal_below(z);
  double x = self->is_uniform
                 ? self->low + p * (self->high - self->low)
                 : self->mean + self->deviation * normal_quantile(uncut_below(self, self->low) +
                                                                  p * mass_of(self));
  return fmin(fmax(x, self->low), self->high);
}
