/* How a system serves as a likelihood: which of its fields is latent, which the data fill, and the
 * prior. */
#ifndef INFERENCE_LIKELIHOOD_H
#define INFERENCE_LIKELIHOOD_H

#include "algo/algorithm.h"
#include "algo/inference/flow.h"

typedef struct {
  const char *name;
  bool is_log; /* the Gaussian is then over its logarithm */
  double prior_mean, prior_deviation;
} latent_value;

/* One number of an observation. */
typedef struct {
  const char *name;    /* of its column, unless the job says otherwise */
  size_t at, previous; /* offsets in a state; the latter may be NO_OFFSET */
} observed_value;

#define NO_OFFSET SIZE_MAX

typedef struct {
  int latent_field;
  size_t dimension;
  latent_value latent[MAX_LATENT];
  observed_value *observed;
  size_t observed_count;
  size_t time, elapsed; /* offsets in a state, or NO_OFFSET */
  bool looks_back;      /* whether the first observation only serves as the next one's previous */
} likelihood;

bool likelihood_admit(options *job, double dimension, memory_budget memory, error *err);
/* Bad values are left in the job's options. */
void likelihood_read(likelihood *self, algorithm_setup *setup);
void likelihood_destroy(likelihood *self);

static inline double latent_to_user(const latent_value *self, double value) {
  return self->is_log ? exp(value) : value;
}

#endif
