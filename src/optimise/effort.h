/* How much a generation spends against noise. Two halves of the rollouts each rank the samples.
 * While they disagree the effort doubles, by turns in samples and in rollouts, and when they agree
 * well it halves. */
#ifndef OPTIMISE_EFFORT_H
#define OPTIMISE_EFFORT_H

#include "optimise/settings.h"

typedef struct {
  int64_t level; /* doublings */
  /* Since the last decision. */
  int64_t generations, samples;
  double agreement; /* summed over the samples */
} effort;

typedef struct {
  size_t samples, rollouts;
} generation_size;

/* Some samples' losses over their even rollouts, and over their odd ones. */
typedef struct {
  double *even, *odd;
  size_t count;
  bool are_probes; /* whether a sample usually has only one of the two */
} rollout_halves;

void effort_bind(effort *self, archive *store, const cns_settings *settings);
/* For a search that would take this many samples without noise. */
generation_size effort_size(const effort *self, const cns_settings *settings, size_t samples);
/* Whether a generation of single rollouts should take two, to measure the noise. */
bool effort_wants_probe(const cns_settings *settings, int64_t generation);
/* Returns whether noise was just found to blur the ranking. Overwrites the halves. */
bool effort_observe(effort *self, const cns_settings *settings, rollout_halves halves);

#endif
