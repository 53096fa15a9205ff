/* One line of descent, and the paper's generation, which replaces its parent x:
 *
 *   mutant i      x_i = x advanced mu steps, on noise of its own              i = 1 ... m
 *   future j      x_i advanced to the time floor(tau / j), and scored after each step,
 *                 for every j that ends after mu
 *   its score     the mean of all the scores in all the futures of x_i
 *   next parent   the best x_i, as it was at the time mu
 *
 * offspring.c plans the futures and pools their scores. */
#ifndef DSML_ARM_H
#define DSML_ARM_H

#include "dsml/learners/mutation.h"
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

#endif
