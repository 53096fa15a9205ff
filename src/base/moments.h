/* A running mean and its standard error, by Welford's method, which gives equal values a deviation
 * of exactly 0. */
#ifndef BASE_MOMENTS_H
#define BASE_MOMENTS_H

#include <math.h>
#include <stdint.h>

typedef struct {
  int64_t count;
  double mean, squares;
} moments;

/* Skips a value that is not finite. */
static inline void moments_add(moments *self, double value) {
  if (!isfinite(value))
    return;
  double shift = value - self->mean;
  self->mean += shift / (double)++self->count;
  self->squares += shift * (value - self->mean);
}

static inline double moments_mean(const moments *self) {
  return self->count ? self->mean : NAN;
}

static inline double moments_standard_error(const moments *self) {
  double count = (double)self->count;
  return count > 1 ? sqrt(self->squares / (count - 1) / count) : NAN;
}

#endif
