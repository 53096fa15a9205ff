/* The job's [cns] table. */
#ifndef OPTIMISE_SETTINGS_H
#define OPTIMISE_SETTINGS_H

#include "base/csv_table.h"
#include "optimise/family.h"
#include "optimise/space.h"

typedef struct {
  const simulator *system;
  const constraint_list *constraints;
  const void *start;
  uint64_t key; /* for the first distribution, which is made before any round */
  search_space space;

  const family *families[FACTORS]; /* NULL where the space has no such coordinates */
  family_request requests[FACTORS];
  dsml_family table; /* of a scored family; entries that an older plug-in lacks are NULL */
  update_rule rule;
  double rate;
  bool full_rate, repels, centres_integers;

  size_t samples, usual_samples, max_samples;
  size_t parallel;      /* the job's, or 0 */
  size_t slots;         /* samples in flight; 0 unless the order is by arrival */
  size_t side_searches; /* beside a narrow restart */
  int64_t restarts;     /* negative for no limit */
  bool scans_early, waits_for_gains;
  double tolerance;
  bool counts_own_digits; /* whether that is a fraction of a value too, where sigma is larger */
  int64_t rejections;
  bool descends, surrogate, remembers, scores_start;
  bool adapts_surrogate; /* whether it rests where it fails, and suits itself to the job's width */
  bool looks_ahead;      /* whether it does so in place of choosing among the samples */
  size_t outputs_told;   /* for each cell of a trial */
  char *evaluations;     /* the file that start.evaluations names, or NULL */
  csv_format evaluations_format;

  const char *shaping; /* the output that is added to a score for ranking, or NULL */
  bool noisy, robust_noise;
  int64_t rollouts, max_effort;
  int64_t steps, scores; /* of a rollout, as in a trial */
} cns_settings;

/* The settings point into themselves, and must not move. Destroy them even after a failure. */
bool cns_settings_read(cns_settings *self, algorithm_setup *setup, error *err);
/* Refuses a dimension that is sure not to fit, before the system has taken memory for it. */
bool cns_settings_admit(options *job, double dimension, memory_budget memory, error *err);
void cns_settings_destroy(cns_settings *self);

#endif
