/* A tuner runs DSML's generations and chooses their timescales. */
#ifndef DSML_TUNER_H
#define DSML_TUNER_H

#include "dsml/arm.h"

/* DSML's history columns. Only the replicator, or a tuner that seeks speed, has the last two. */
enum {
  COLUMN_MU,
  COLUMN_TAU,
  COLUMN_BEST,
  COLUMN_SPREAD,
  COLUMN_NON_FINITE,
  COLUMN_HORIZON,
  COLUMN_AGREEMENT,
  COLUMN_PRESSURE,
  COLUMN_PARENTS,
  DSML_COLUMNS,
  COLUMN_MUTANTS = COLUMN_PRESSURE,
  COLUMN_PATH = COLUMN_PARENTS
};

/* The entries are those of an algorithm, and the answer is the parent. */
typedef struct {
  double (*bytes)(const dsml_settings *settings);
  void *(*create)(const dsml_settings *settings, const void *start);
  void (*destroy)(void *self);
  void (*bind)(void *self, archive *store, const void *answer);
  void (*ask)(void *self, uint64_t key, trial_round *round);
  void (*tell)(void *self, uint64_t key, outcome *result);
  const void *(*answer)(void *self);
  /* Between generations, makes an earlier state the parent. */
  void (*go_back)(void *self, uint64_t key, const void *ancestor);
  /* Optional: the new parent's mark, if its generation has shown that without noise. */
  double (*known_mark)(void *self);
} tuner;

extern const tuner untuned, race_tuner, halving_tuner, rdsa_tuner, replicator;

static inline void report_generation(const generation_scores *scores, double mu, double tau,
                                     outcome *result) {
  result->generation = true;
  result->score = scores->mean;
  result->best = result->columns[COLUMN_BEST] = scores->best;
  result->non_finite = scores->non_finite;
  result->columns[COLUMN_MU] = mu;
  result->columns[COLUMN_TAU] = tau;
  result->columns[COLUMN_SPREAD] = scores->spread;
  result->columns[COLUMN_NON_FINITE] = (double)scores->non_finite;
  result->columns[COLUMN_HORIZON] = scores->horizon;
  result->columns[COLUMN_AGREEMENT] = scores->agreement;
}

static inline void report_arm(const arm *line, outcome *result) {
  report_generation(&line->scores, (double)line->times.mu, (double)line->times.tau, result);
}

#endif
