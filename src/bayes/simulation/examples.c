#include "bayes/simulation/examples.h"

#include "base/memory.h"
#include "base/moments.h"
#include "base/pcg.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

/* Our own. Beyond so many examples, a small network learns little more. */
enum {
  MOST_EXAMPLES = 40000,
  QUANTILES = 9,
  LAGS = 3,
  STATISTICS = QUANTILES + LAGS + 5,
  LEAST_SERIES = 6
};

/* A simulation that is lighter than the usual is dropped, or else takes on that weight. */
static void choose(examples *self, uint64_t key) {
  const simulations *source = self->source;
  example *items = self->items = allocate(source->count + 1, sizeof *items);
  double sum = 0, squares = 0;
  for (size_t i = 0; i < source->count; i++) {
    const double *point = source->points + i * source->dimension;
    items[i].simulation = i;
    if (isnan(source->outputs[i * source->width]))
      continue;
    items[i].weight = exp(gaussians_log_density(&self->focus, point, &items[i].cluster) -
                          simulations_log_density(source, point));
    sum += items[i].weight;
    squares += items[i].weight * items[i].weight;
  }
  double least = fmax(squares / sum / 2, sum / MOST_EXAMPLES);
  pcg32 stream = pcg_from_key(key);
  for (size_t i = 0; sum > 0 && i < source->count; i++)
    if (items[i].weight > least * pcg_uniform(&stream)) {
      items[i].weight = fmax(items[i].weight / least, 1) / 2;
      items[self->count++] = items[i];
    }
}

static int by_value(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

/* A network does not find these by itself, and they hold most of what repeated measurements, or a
 * noisy series, say of a distribution. `values` are left sorted. */
static void describe_series(double *values, size_t count, double *statistics) {
  const double tiny = 1e-3; /* of the deviation, so that a logarithm stays in reach */
  moments all = {0};
  for (size_t i = 0; i < count; i++)
    moments_add(&all, values[i]);
  double variance = all.squares / (double)count, steps = 0, bends = 0;
  for (size_t i = 1; i < count; i++) {
    steps += pow(values[i] - values[i - 1], 2) / (double)count;
    bends += i > 1 ? fabs(values[i] - 2 * values[i - 1] + values[i - 2]) / (double)count : 0;
  }
  *statistics++ = all.mean;
  *statistics++ = log(variance) / 2;
  *statistics++ = log(steps) / 2;
  *statistics++ = log(bends + tiny * sqrt(variance));
  for (size_t lag = 1; lag <= LAGS; lag++) {
    double sum = 0;
    for (size_t i = lag; i < count; i++)
      sum += (values[i] - all.mean) * (values[i - lag] - all.mean);
    *statistics++ = sum / all.squares;
  }
  qsort(values, count, sizeof *values, by_value);
  *statistics++ = log(values[count - 1 - count / 4] - values[count / 4] + tiny * sqrt(variance));
  for (size_t k = 0; k < QUANTILES; k++)
    *statistics++ = values[(size_t)lround((double)(k * (count - 1)) / (QUANTILES - 1))];
}

/* Centres and scales a column by its middle four fifths, and draws far values in by a logarithm.
 * What is not finite, as the statistics of a constant series, counts as the least value. False if
 * the column is constant. */
static bool standardise(examples *self, size_t column, double *sorted) {
  const double far = 4, normal_range = 2.563;
  double *values = self->features + column;
  size_t n = 0, width = self->width;
  moments all = {0};
  for (size_t i = 0; i < self->count; i++)
    if (isfinite(values[i * width]))
      moments_add(&all, sorted[n++] = values[i * width]);
  qsort(sorted, n, sizeof *sorted, by_value);
  if (!n || sorted[0] == sorted[n - 1])
    return false;
  double centre = sorted[n / 2], unit = (sorted[n - 1 - n / 10] - sorted[n / 10]) / normal_range;
  /* A value that seldom differs must not be a large input when it does. */
  unit = unit > 0 ? unit : fmax(sqrt(all.squares / (double)n), (sorted[n - 1] - sorted[0]) / far);
  for (size_t i = 0; i <= self->count; i++) {
    double y = ((isfinite(values[i * width]) ? values[i * width] : sorted[0]) - centre) / unit;
    values[i * width] =
        fabs(y) < far ? y : copysign(far + log1p(log1p(fmin(fabs(y), 1e300) - far)), y);
  }
  return true;
}

static void keep_varying(examples *self, size_t raw) {
  double *sorted = allocate(self->count + 1, sizeof *sorted);
  bool *varies = allocate(self->width, sizeof *varies);
  size_t kept = 0, width = self->width;
  /* Of many numbers each says little, and together they must not drown their statistics. */
  double each = fmin(1, sqrt(LEAST_SERIES / (double)raw));
  for (size_t j = 0; j < width; j++) {
    varies[j] = standardise(self, j, sorted);
    double usual = self->features[j], seen = self->features[self->count * width + j];
    self->is_unseen |= !varies[j] && j < raw && fabs(seen - usual) > 1e-5 * fabs(usual);
  }
  for (size_t i = 0; i < (self->count + 1) * width; i++)
    if (varies[i % width])
      self->features[kept++] = self->features[i] * (i % width < raw ? each : 1);
  self->width = kept / (self->count + 1);
  free(varies);
  free(sorted);
}

examples examples_create(const simulations *source, proposal focus, const double *observed,
                         uint64_t key) {
  examples self = {source, focus};
  choose(&self, key);
  size_t raw = 0;
  for (size_t j = 0; j < source->width; j++)
    raw += !isnan(observed[j]);
  self.width = raw + (raw >= LEAST_SERIES ? STATISTICS : 0);
  self.features = allocate((self.count + 1) * self.width, sizeof(double));
  double *series = allocate(raw, sizeof *series);
  for (size_t i = 0; i <= self.count; i++) {
    const double *outputs =
        i < self.count ? source->outputs + self.items[i].simulation * source->width : observed;
    double *row = self.features + i * self.width;
    for (size_t j = 0, k = 0; j < source->width; j++)
      if (!isnan(observed[j]))
        row[k++] = outputs[j];
    if (self.width > raw)
      describe_series(memcpy(series, row, raw * sizeof *row), raw, row + raw);
  }
  free(series);
  keep_varying(&self, raw);
  return self;
}

examples examples_halve(const examples *self, size_t side) {
  examples half = *self;
  half.items = allocate(self->count, sizeof *half.items);
  for (size_t i = 0; i < self->count; i++) {
    half.items[i] = self->items[i];
    if (example_fold(self, i) != KEPT_ASIDE && self->items[i].simulation / FOLDS % 2 != side)
      half.items[i].weight = 0;
  }
  return half;
}

void examples_destroy(examples *self) {
  free(self->items);
  free(self->features);
}
