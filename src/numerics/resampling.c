#include "numerics/resampling.h"

#include "numerics/algebra.h"

#include <math.h>

double weights_normalise(double *weights, size_t count, double *log_sum) {
  const double negligible = -40; /* exp of it changes no sum of doubles; NAN has no weight either */
  double top = -INFINITY, sum = 0;
  for (size_t i = 0; i < count; i++)
    top = weights[i] > top ? weights[i] : top;
  for (size_t i = 0; i < count; i++)
    sum += weights[i] = weights[i] - top > negligible ? exp(weights[i] - top) : 0;
  *log_sum = top + log(sum);
  scale(weights, sum > 0 ? 1 / sum : 0, count);
  return sum > 0 ? 1 / dot(weights, weights, count) : 0;
}

void resample(const double *weights, size_t count, double offset, size_t *chosen, size_t draws) {
  size_t last = 0, at = 0;
  double total = 0, passed = weights[0];
  for (size_t i = 0; i < count; i++) {
    total += weights[i];
    last = weights[i] > 0 ? i : last;
  }
  for (size_t i = 0; i < draws; i++) {
    while (at < last && passed < ((double)i + offset) * total / (double)draws)
      passed += weights[++at];
    chosen[i] = at;
  }
}
