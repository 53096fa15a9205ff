/* One line of descent: a parent, and the generation that replaces it with its best mutant. */
#ifndef DSML_ARM_H
#define DSML_ARM_H

#include "dsml/mutation.h"
#include "dsml/offspring.h"

typedef struct {
  const dsml_settings *settings;
  void *parent;
  timescales times;
  offspring offspring;
  mutation mutation;
  double *values;           /* each mutant's parameters */
  generation_scores scores; /* the latest generation's */

  /* Small mutants come back with their scores. A large winner is made again from its noise in a
   * second round, so that no rank holds more than a few states. */
  bool remakes_winner;
  int64_t winner; /* waiting to be remade, or -1 */
  uint64_t winner_key;
  void *mutants;
} arm;

/* At most, with tau up to that given and mu down to it. */
double arm_bytes(const dsml_settings *settings, timescales times);
/* Of one generation; its critical path, if the settings seek speed. */
int64_t arm_cost(const dsml_settings *settings, timescales times, size_t mutants);

void arm_create(arm *self, const dsml_settings *settings, const void *start);
void arm_destroy(arm *self);
/* Everything but the parent and the mutation, which outlast a race. */
void arm_bind(arm *self, archive *store, const char *group);
void arm_set_parent(arm *self, const void *state);
/* Between generations. */
void arm_set_mutants(arm *self, size_t mutants);
static inline size_t arm_mutants(const arm *self) {
  return self->offspring.mutants;
}

void arm_ask(arm *self, uint64_t key, trial *work);
/* True if the generation is over. */
bool arm_tell(arm *self, const trial *work);

enum { ARM_MOST_SAMPLES = 256 };
/* Scores the parent where it stands: rule.scores times in each of `samples` columns. */
trial arm_parent_trial(const arm *self, trial_rule rule, size_t samples, double *sums);
/* The mean score of such a trial, with the sign that makes higher better. */
double arm_parent_score(const arm *self, const trial *scored);

#endif
