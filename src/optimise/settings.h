/* The job's [cns] table. */
#ifndef OPTIMISE_SETTINGS_H
#define OPTIMISE_SETTINGS_H

#include "base/csv_table.h"
#include "optimise/cns/family.h"
#include "optimise/space.h"

/* The most numbers that a local or a global model is fitted in. */
enum { MOST_IN_MODEL = 40 };
/* Past this, a long axis takes more to find than most budgets hold, and only costs time. */
enum { MOST_FOR_LOW_RANK = 10000 };
enum { MOST_SAMPLES = 10000000 };
#define USUAL_TOLERANCE 1e-12
#define FAMILY_CHOICES "auto|full|diagonal|categorical|low-rank|isotropic"

/* How a point is scored: `count` rollouts, with steps and scores as in a trial. */
typedef struct {
  int64_t count, steps, scores;
} rollout_settings;

rollout_settings rollout_settings_read(const simulator *system, options *job);
/* The most samples that take no more waves of `parallel` evaluations than the usual number does. */
size_t filling_samples(size_t usual, size_t rollouts, size_t parallel);
/* Why a search whose scores were all the same has failed, for the caller to free. */
char *search_flat_refusal(const simulator *system);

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
  size_t samples, usual_samples, max_samples;
  size_t parallel;  /* the job's, or 0 */
  size_t slots;     /* samples in flight; 0 unless the order is by arrival */
  int64_t restarts; /* negative for no limit */
  double tolerance;
  bool counts_own_digits; /* whether that is a fraction of a value too, where sigma is larger */
  int64_t rejections;
  bool is_costly;     /* whether an evaluation is worth more than the time that saving it takes */
  bool is_customised; /* whether the job has a family or samples of its own choice */
  bool descends, explores, surrogate, remembers, scores_start;
  bool fits_models;    /* whether a local or a global model reads the recent evaluations */
  bool looks_ahead;    /* whether the surrogate leaves every sample to be scored */
  size_t outputs_told; /* for each cell of a trial */
  char *evaluations;   /* the file that start.evaluations names, or NULL */
  csv_format evaluations_format;

  const char *shaping; /* the output that is added to a score for ranking, or NULL */
  bool noisy;
  double noise; /* the deviation of a fit's residuals, if it is above 0 */
  int64_t rollouts, max_effort;
  int64_t steps, scores; /* of a rollout, as in a trial */
} search_settings;

/* The settings point into themselves, and must not move. Destroy them even after a failure. */
bool search_settings_read(search_settings *self, algorithm_setup *setup, error *err);
void search_settings_destroy(search_settings *self);

/* How many points are scored at a time. */
static inline size_t search_width(const search_settings *self) {
  return larger(larger(self->slots, self->parallel), 1);
}

/* CMA-ES's default. */
static inline size_t usual_samples_in(double dimension) {
  return 4 + (size_t)(3 * log(fmax(dimension, 1)));
}

#endif
