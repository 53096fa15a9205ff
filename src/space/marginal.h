/* The prior of one number on its own scale: uniform, or normal and cut off at any bound. */
#ifndef SPACE_MARGINAL_H
#define SPACE_MARGINAL_H

#include <math.h>
#include <stdbool.h>

typedef struct {
  double low, high;
  double mean, deviation; /* before the cut; the mean lies within the bounds */
  bool is_uniform;
} marginal;

marginal marginal_uniform(double low, double high);
/* Minus infinity outside the bounds. */
double marginal_log_density(const marginal *self, double x);
/* The probability of a value below x. */
double marginal_below(const marginal *self, double x);
/* The value that lies as far out in this distribution as z does in the standard normal. */
double marginal_from_normal(const marginal *self, double z);

/* About its deviation after the cut. */
static inline double marginal_width(const marginal *self) {
  return fmin(self->deviation, (self->high - self->low) / sqrt(12));
}

#endif
