#include "space/marginal.h"

#include "space/tails.h"

/* A piece of a tail that is so small a part of it has few digits as a difference, and has an even
 * density to about as many. */
static const double log_sliver = -16;

/* The variable that tails.h takes, and back. */
static double standard_of(const marginal *self, double x) {
  double y = (x - self->mean) / self->deviation;
  switch (self->family) {
  case PRIOR_STUDENT:
    return asinh(y);
  case PRIOR_GAMMA:
    return log(y);
  case PRIOR_BETA:
    return log(y) - log1p(-y);
  default:
    return y;
  }
}

static double value_of(const marginal *self, double t, double *slope) {
  double y = t;
  *slope = 1;
  if (self->family == PRIOR_STUDENT) {
    y = sinh(t);
    *slope = cosh(t);
  } else if (self->family == PRIOR_BETA) {
    y = 1 / (1 + exp(-t));
    *slope = y / (1 + exp(t));
  } else if (self->family == PRIOR_GAMMA) {
    y = *slope = exp(t);
  }
  *slope *= self->deviation;
  return self->mean + self->deviation * y;
}

static log_tails tails_at(const marginal *self, double t) {
  if (isinf(t))
    return (log_tails){t < 0 ? -INFINITY : 0, t < 0 ? 0 : -INFINITY, -INFINITY};
  switch (self->family) {
  case PRIOR_STUDENT:
    return student_tails(self->a, t);
  case PRIOR_LAPLACE:
    return laplace_tails(t);
  case PRIOR_GAMMA:
  case PRIOR_LOG_GAMMA:
    return gamma_tails(self->a, t);
  case PRIOR_LOG_INVERSE_GAMMA:
    return tails_mirrored(gamma_tails(self->a, -t));
  case PRIOR_BETA:
    return beta_tails(self->a, self->b, t);
  default:
    return normal_tails(t);
  }
}

/* Before the cut, and with the density of x itself. */
static log_tails tails_of(const marginal *self, double x) {
  double t = standard_of(self, x), slope;
  log_tails found = tails_at(self, t);
  value_of(self, t, &slope);
  found.density -= isfinite(t) ? log(slope) : 0;
  return found;
}

static double log_mass_between(const marginal *self, double low, double high) {
  log_tails from = tails_of(self, low), to = tails_of(self, high);
  double mass = to.below < from.above ? log_difference_of(to.below, from.below)
                                      : log_difference_of(from.above, to.above);
  bool is_sliver = mass < fmin(to.below, from.above) + log_sliver;
  return is_sliver ? log(high - low) + from.density : mass;
}

/* The t whose tail below, or with a side of -1 above, has that logarithm. Newton's method on the
 * logarithm, with steps that at most double, and halving where one would pass a bracket. */
static double solve(const marginal *self, double side, double target) {
  enum { MOST_STEPS = 200 };
  double low = -INFINITY, high = INFINITY, reach = 2;
  double t = self->family == PRIOR_GAMMA || self->family == PRIOR_LOG_GAMMA ? log(self->a)
             : self->family == PRIOR_LOG_INVERSE_GAMMA                      ? -log(self->a)
             : self->family == PRIOR_BETA                                   ? log(self->a / self->b)
                                                                            : 0;
  for (int i = 0; i < MOST_STEPS; i++) {
    log_tails here = tails_at(self, t);
    double tail = side > 0 ? here.below : here.above, miss = side * (target - tail);
    double step = miss * exp(tail - here.density);
    if (fabs(miss) < 1e-9 * (1 - target)) /* the last step squares the error */
      return t + step;
    *(miss > 0 ? &low : &high) = t;
    t += fabs(step) < reach ? step : copysign(reach, miss);
    reach *= 2;
    /* Far up a doubly exponential tail, Newton's steps are all of length 1. */
    bool crawls = tail < 4 * target && isfinite(high - low);
    t = t > low && t < high && !crawls ? t : low / 2 + high / 2;
  }
  return t;
}

marginal marginal_uniform(double low, double high) {
  return (marginal){low, high, low / 2 + high / 2, (high - low) / sqrt(12), PRIOR_UNIFORM};
}

static bool is_whole_normal(const marginal *self) {
  return self->family == PRIOR_NORMAL && isinf(self->low) && isinf(self->high);
}

double marginal_log_density(const marginal *self, double x) {
  if (!(x >= self->low && x <= self->high))
    return -INFINITY;
  if (self->family == PRIOR_UNIFORM)
    return -log(self->high - self->low);
  if (is_whole_normal(self))
    return -pow((x - self->mean) / self->deviation, 2) / 2 - log(sqrt(2 * M_PI) * self->deviation);
  return tails_of(self, x).density - log_mass_between(self, self->low, self->high);
}

double marginal_below(const marginal *self, double x) {
  return erfc(-marginal_to_normal(self, x) * M_SQRT1_2) / 2;
}

/* It is measured from the middle or from the nearer bound, where its digits are. */
static double uniform_from_normal(const marginal *self, double z) {
  double half = self->high / 2 - self->low / 2, beyond = half * erfc(fabs(z) * M_SQRT1_2);
  return fabs(z) < 1 ? self->mean + half * erf(z * M_SQRT1_2)
         : z < 0     ? self->low + beyond
                     : self->high - beyond;
}

static double cut_from_normal(const marginal *self, double z) {
  log_tails low = tails_of(self, self->low), high = tails_of(self, self->high),
            place = normal_tails(z);
  double mass = log_mass_between(self, self->low, self->high), slope;
  double from_low = place.below + mass, from_high = place.above + mass;
  if (z <= 0 && from_low < fmin(low.below, low.above) + log_sliver)
    return self->low + exp(from_low - low.density);
  if (z > 0 && from_high < fmin(high.below, high.above) + log_sliver)
    return self->high - exp(from_high - high.density);
  double below = log_sum_of(low.below, from_low), above = log_sum_of(high.above, from_high);
  return value_of(self, below < above ? solve(self, 1, below) : solve(self, -1, above), &slope);
}

double marginal_from_normal(const marginal *self, double z) {
  double x = is_whole_normal(self)           ? self->mean + self->deviation * z
             : self->family == PRIOR_UNIFORM ? uniform_from_normal(self, z)
                                             : cut_from_normal(self, z);
  /* On a bound itself, a density may be 0 or infinite. */
  return fmin(fmax(x, nextafter(self->low, self->high)), nextafter(self->high, self->low));
}

double marginal_to_normal(const marginal *self, double x) {
  static const marginal standard = {-INFINITY, INFINITY, 0, 1};
  if (!(x > self->low && x < self->high))
    return x > self->low ? INFINITY : -INFINITY;
  if (is_whole_normal(self))
    return (x - self->mean) / self->deviation;
  bool is_uniform = self->family == PRIOR_UNIFORM;
  double below = is_uniform ? log(x - self->low) : log_mass_between(self, self->low, x);
  double above = is_uniform ? log(self->high - x) : log_mass_between(self, x, self->high);
  return solve(&standard, below < above ? 1 : -1, fmin(below, above) - log_sum_of(below, above));
}

double marginal_width(const marginal *self) {
  if (self->family == PRIOR_NORMAL || self->family == PRIOR_UNIFORM)
    return fmin(self->deviation, (self->high - self->low) / sqrt(12));
  /* A beta with a small shape has nearly all of its mass on a bound. */
  bool is_piled = self->family == PRIOR_BETA && fmin(self->a, self->b) < 1;
  return is_piled ? (self->high - self->low) / sqrt(12)
                  : (marginal_from_normal(self, 1) - marginal_from_normal(self, -1)) / 2;
}
