/* The best parent so far. Now and then the parent is scored afresh, in a round that it is in
 * anyway, for at most a hundredth of the cost. With noise the best is scored again beside it, so no
 * luck is kept. */
#ifndef DSML_RECOVERY_VERIFIED_H
#define DSML_RECOVERY_VERIFIED_H

#include "dsml/offspring.h"

enum { MOST_CHECK_SCORES = 64, CHECK_TRIALS = 2 };

typedef struct {
  const dsml_settings *settings;
  void *best;
  double best_mark, first_mark;
  int64_t checks, noisy, is_due;
  int64_t is_start;        /* whether the best is still the starting state */
  double next_check;       /* a cost */
  int64_t falls, patience; /* checks in a row that found the parent fallen, and how many may */
  double sums[CHECK_TRIALS][MOST_CHECK_SCORES];
} verified;

void verified_create(verified *self, const dsml_settings *settings, const void *start);
void verified_destroy(verified *self);
/* Everything but the best state. */
void verified_bind(verified *self, archive *store);

/* The mark of a parent that has lost half of what the run had gained. */
double verified_halfway(const verified *self);

/* Writes the trials of a check that is due, and returns how many. */
size_t verified_ask(verified *self, uint64_t key, const void *parent, trial *trials);
/* Before the parent changes. */
void verified_tell(verified *self, const trial *trials, size_t count);
/* After a generation. `mark` is the new parent's if that is known without noise, or else NAN. True
 * if the line has fallen, and should go back to the best. */
bool verified_observe(verified *self, const void *parent, double mark);

#endif
