/* The job's [dsml] table. */
#ifndef DSML_SETTINGS_H
#define DSML_SETTINGS_H

#include "algo/algorithm.h"

typedef enum {
  SELECT_FUTURE,
  SELECT_PRESENT,
  SELECT_FIXED,
  SELECT_REPLICATOR,
  SELECT_NONE
} selection_rule;
typedef enum { TUNER_AUTO, TUNER_RDSA, TUNER_RDSA_SCALED, TUNER_CNS, TUNER_OFF } tuner_choice;

/* In steps. With tau equal to mu there is no future, and a mutant is scored as it stands. */
typedef struct {
  int64_t mu, tau;
} timescales;

typedef struct {
  const simulator *system;
  size_t mutants;
  timescales start;
  int64_t max_tau;
  bool shared_futures;
  selection_rule selection;
  tuner_choice tuner;
  double tuner_rate;
  int64_t fixed_futures, fixed_length, fixed_samples;
  double effective_size;
  size_t lineage_rows;
} dsml_settings;

bool dsml_settings_read(dsml_settings *self, const algorithm_setup *setup, error *err);

#endif
