/* How a system serves as a likelihood: which of its fields is latent, which the data fill, and the
 * prior. */
#ifndef BAYES_FILTER_LIKELIHOOD_H
#define BAYES_FILTER_LIKELIHOOD_H

#include "algorithm/algorithm.h"
#include "bayes/filter/flow.h"
#include "space/axis.h"
#include "space/marginal.h"

typedef struct {
  const char *name;
  axis axis; /* on a log scale, the Gaussian is over the logarithm */
  /* With a bound, the Gaussian is over a coordinate in which this prior is the whole normal. */
  marginal prior;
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
  bool takes_partial;   /* whether it is given rows with some values missing, as NAN */
  bool looks_back;      /* whether the first observation only serves as the next one's previous */
} likelihood;

bool likelihood_admit(options *job, double dimension, memory_budget memory, error *err);
/* Bad values are left in the job's options. */
void likelihood_read(likelihood *self, algorithm_setup *setup);
/* One number for all latent values, or one for each. False if the job gives none. */
bool likelihood_read_each(const likelihood *self, options *job, const char *key, double *values,
                          const char *help);
void likelihood_destroy(likelihood *self);

/* From the Gaussian's coordinate to the value on its own scale, and to the user's. */
double latent_on_scale(const latent_value *self, double coordinate);
double latent_to_user(const latent_value *self, double coordinate);

#endif
