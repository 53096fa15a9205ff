/* Independent choices. Here the natural gradient is the replicator equation: the log of each
 * choice's probability falls by the rate times the mean loss of the samples that made it. */
#include "base/memory.h"
#include "base/pcg.h"
#include "optimise/cns/family.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  size_t dimension, width;
  const size_t *choices;
  double *probabilities; /* a row of `width` per coordinate, padded with zeros */
  double *pull, *times_drawn;
} categorical;

static size_t most_choices(const family_request *request) {
  size_t most = 0;
  for (size_t i = 0; i < request->dimension; i++)
    most = larger(most, request->choices[i]);
  return most;
}

static double bytes(const family_request *request, double samples) {
  return 2.0 * sizeof(double) * (double)(request->dimension + 1) * (double)most_choices(request);
}

static void *create(const family_request *request) {
  categorical *self = allocate(1, sizeof *self);
  size_t d = request->dimension, width = most_choices(request);
  double *cells = allocate((d + 2) * width, sizeof(double));
  *self =
      (categorical){d, width, request->choices, cells, cells + d * width, cells + (d + 1) * width};
  return self;
}

static void destroy(void *state) {
  categorical *self = state;
  free(self->probabilities);
  free(self);
}

static void bind(void *state, archive *store) {
  categorical *self = state;
  archive_bind(store, "cns/probabilities", DSML_F64, 2, (size_t[]){self->dimension, self->width},
               self->probabilities);
}

/* A favoured choice has half of the probability to itself, and its share of the rest. */
static void reset(void *state, uint64_t key, const double *mean, const double *spread) {
  categorical *self = state;
  for (size_t i = 0; i < self->dimension; i++)
    for (size_t k = 0; k < self->choices[i]; k++)
      self->probabilities[i * self->width + k] =
          mean[i] < 0 ? mean[i] == choice_held((double)k)
                      : (isnan(mean[i]) ? 1 : 0.5) / (double)self->choices[i] +
                            (mean[i] == (double)k ? 0.5 : 0);
}

static void draw(void *state, uint64_t key, const sample_set *samples) {
  categorical *self = state;
  pcg32 stream = pcg_from_key(key);
  for (size_t cell = 0; cell < samples->count * self->dimension; cell++) {
    size_t i = cell % self->dimension, k = 0;
    double left = pcg_uniform(&stream);
    while (k + 1 < self->choices[i] && (left -= self->probabilities[i * self->width + k]) > 0)
      k++;
    samples->points[cell] = (double)k;
  }
}

/* p *= exp(pull), normalised, with no probability left below `least`. */
static void replicate(double *p, double *pull, size_t count, double least) {
  double top = -INFINITY, total = 0, spare = 0;
  for (size_t k = 0; k < count; k++)
    top = fmax(top, pull[k] += log(p[k]));
  for (size_t k = 0; k < count; k++)
    total += p[k] = exp(pull[k] - top);
  for (size_t k = 0; k < count; k++)
    spare += p[k] = fmax(p[k] / total - least, 0);
  for (size_t k = 0; k < count; k++)
    p[k] = least + p[k] * (1 - least * (double)count) / spare;
}

/* A choice that was inactive in a sample is NAN there, and the others are compared among
 * themselves. */
static void learn(void *state, const sample_set *samples, const selection *chosen) {
  categorical *self = state;
  double d = (double)self->dimension, count = (double)samples->count;
  bool by_rank = chosen->rule == UPDATE_RANK;
  double rate = by_rank ? 0.3 / sqrt(d + 3) : 1;
  /* By rank, a fifth of the samples go on trying some choice besides the favourites. */
  double straying = by_rank ? 1 - pow(0.8, 1 / d) : 0;
  for (size_t i = 0; i < self->dimension; i++) {
    size_t choices = self->choices[i];
    memset(self->pull, 0, 2 * self->width * sizeof(double));
    double *p = self->probabilities + i * self->width, active = 0, sum = 0;
    for (size_t sample = 0; sample < samples->count; sample++) {
      double drawn = samples->points[sample * self->dimension + i];
      if (isnan(drawn))
        continue;
      self->pull[(size_t)drawn] += chosen->utilities[sample];
      self->times_drawn[(size_t)drawn]++;
      sum += chosen->utilities[sample];
      active++;
    }
    double level = active && active < count ? sum / active : 0;
    bool is_held = false;
    for (size_t k = 0; k < choices; k++) {
      self->pull[k] -= level * self->times_drawn[k];
      self->pull[k] *= rate * active / fmax(self->times_drawn[k], 1);
      is_held |= p[k] == 1;
    }
    if (!is_held)
      replicate(p, self->pull, choices, straying / (double)(choices - 1));
  }
}

static void locate(void *state, double *centre, double *spread) {
  categorical *self = state;
  for (size_t i = 0; i < self->dimension; i++) {
    const double *p = self->probabilities + i * self->width;
    size_t likeliest = 0;
    for (size_t k = 1; k < self->choices[i]; k++)
      likeliest = p[k] > p[likeliest] ? k : likeliest;
    centre[i] = (double)likeliest;
    spread[i] = 1 - p[likeliest];
  }
}

const family categorical_family = {bytes, create, destroy, bind, reset, draw, learn, locate, NULL};
