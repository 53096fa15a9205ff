/* Which jobs the isotropic family takes, and what it reads of [cns]. */
#ifndef OPTIMISE_ISOTROPIC_SETTINGS_H
#define OPTIMISE_ISOTROPIC_SETTINGS_H

#include "optimise/settings.h"

typedef struct {
  const simulator *system;
  int field_index;
  const field *field;
  rollout_settings rollout;
  size_t samples; /* the rows of a generation, with the centre and the average in each group */
  double sigma;   /* NAN unless the job gives it */
  double tolerance;
  int64_t restarts; /* negative for no limit */
  bool noisy;
  const void *first; /* the state that the search begins in */
  void *own_first;   /* the same, if cns.mean makes it another than the job's */
} isotropic_settings;

/* The states that it holds, beside those of every job. */
enum { ISOTROPIC_STATES = 4 };

/* A field's sizes are judged by so many values, from all over it. The golden ratio falls in step
 * with no layer. */
enum { MOST_SURVEYED = 1 << 14 };
static inline size_t surveyed_place(size_t index, size_t count) {
  return count <= MOST_SURVEYED ? index
                                : (index * UINT64_C(0x9e3779b97f4a7c15) >> 32) * count >> 32;
}

/* Whether the job asks for it, or leaves the choice open and has a point that is `large`. */
bool isotropic_is_chosen(const options *job, bool is_large);
/* `mean`, if not NULL, has the field's values in place of cns.mean. */
bool isotropic_takes_from(const simulator *system, const options *job, const void *mean);
static inline bool isotropic_takes(const simulator *system, const options *job) {
  return isotropic_takes_from(system, job, NULL);
}
/* Free own_first even after a failure. */
bool isotropic_settings_read(isotropic_settings *self, algorithm_setup *setup, error *err);

#endif
