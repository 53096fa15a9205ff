/* The job's [dsml] table. */
#ifndef DSML_SETTINGS_H
#define DSML_SETTINGS_H

#include "algorithm/algorithm.h"

typedef enum {
  SELECT_FUTURE,
  SELECT_PRESENT,
  SELECT_FIXED,
  SELECT_REPLICATOR,
  SELECT_NONE
} selection_rule;
/* "auto" is replaced by one of the next two. */
typedef enum { TUNER_AUTO, TUNER_RACE, TUNER_HALVING, TUNER_RDSA, TUNER_OFF } tuner_choice;

/* The steps that make a mutant, and the step at which its longest future ends. With tau equal to mu
 * there is no future, and a mutant is scored as it stands. */
typedef struct {
  int64_t mu, tau;
} timescales;

/* Mutants times futures, in a generation whose mutants a tuner chooses. */
enum { MOST_TUNED_CELLS = 10000000 };

typedef struct {
  const simulator *system;
  const algorithm_setup *run; /* for its start, seed and costs */
  size_t mutants;
  bool recovers, keeps_best;
  bool mutates;      /* whether lines differ in their parameters */
  size_t parallel;   /* the job's, or 0 */
  double score_time; /* in steps */
  bool seeks_speed;  /* whether the tuner goes by the critical path, and not by the cost */
  bool tunes_mutants;
  bool tests_lag; /* whether the race starts at one step, to see if the reward answers at once */
  timescales start;
  int64_t least_mu, max_tau; /* for the race */
  bool shared_futures;
  selection_rule selection;
  tuner_choice tuner;
  double tuner_rate;
  int64_t fixed_futures, fixed_length, fixed_samples;
  double effective_size;
  size_t lineage_rows;
} dsml_settings;

bool dsml_settings_read(dsml_settings *self, const algorithm_setup *setup, error *err);

/* Binds an integer. False, and the archive is rejected, if it lies outside these limits. */
static inline bool bind_within(archive *store, const char *name, int64_t *value, int64_t least,
                               int64_t most) {
  archive_integer(store, name, value);
  if (*value < least || *value > most)
    archive_reject(store, name);
  return !store->mismatch;
}

#endif
