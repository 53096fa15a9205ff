/* The course of a posterior's sampling: stage after stage, until the estimate is precise enough. */
#ifndef BAYES_POSTERIOR_SAMPLER_H
#define BAYES_POSTERIOR_SAMPLER_H

#include "bayes/posterior/tempering.h"
#include "bayes/posterior/weighing.h"

typedef struct {
  double precision;
  size_t width;    /* a stage has a multiple of this many points */
  size_t patience; /* the points that it may spend without doubling the temperature */
  tempering_settings tempering;
} sampler_settings;

enum { SAMPLER_GOES_ON, SAMPLER_CONVERGED, SAMPLER_STALLED };

typedef struct {
  sampler_settings settings;
  draws draws;
  tempering tempering;
  int64_t ending;
  weighing weighing; /* of the draws as they are */
} sampler;

/* Bad values are left in the job's options. */
void sampler_read(sampler_settings *self, const algorithm_setup *setup, size_t dimension);
double sampler_bytes(const sampler_settings *settings, size_t dimension);
void sampler_create(sampler *self, const sampler_settings *settings, const prior *before);
void sampler_destroy(sampler *self);
void sampler_bind(sampler *self, archive *store);

/* What the stage under way still lacks. */
static inline size_t sampler_wanted(const sampler *self) {
  return (size_t)draws_stage(&self->draws)->end - self->draws.count;
}

static inline double sampler_wanted_effective(const sampler *self) {
  return pow(self->settings.precision, -2);
}

/* Takes at most that many points, as draws_add does. */
void sampler_take(sampler *self, const double *points, const double *losses, size_t count,
                  int64_t tried);

#endif
