/* A few rollouts that failed, kept whole. A failure ends a line for good, and its cost stays spent,
 * so a model that no longer fails there is another, even if it gives all the old scores. */
#ifndef ENGINE_FAILURES_H
#define ENGINE_FAILURES_H

#include "engine/witnesses.h"

/* A learner's first 16 lines, whose values lie furthest apart, and then the earliest and the latest
 * of later rounds. Only those two keep a file of an opaque state from being removed. */
enum { FIRST_FAILURES = 16, LATER_FAILURES = 2, MOST_FAILURES = FIRST_FAILURES + LATER_FAILURES };

/* Zeroed, it has none. */
typedef struct {
  int64_t count;
  witness items[MOST_FAILURES];
  char *states;
  trial trials[MOST_FAILURES];
  double sums[MOST_FAILURES];
} failures;

void failures_destroy(failures *self);
void failures_bind(failures *self, const job *source, archive *store);
void failures_copy(failures *to, const failures *from, const job *source);
/* Looks through the cells that are `finished`, or with NULL through all. */
void failures_observe(failures *self, const job *source, const trial *done, const bool *finished,
                      int64_t round);

/* Runs them again, which spoils them. */
bool failures_ask(failures *self, const job *source, trial_round *round, error *err);
/* After that, says which now has a score, for the caller to free; NULL if none has. */
char *failures_mended(const failures *self, const job *source);

#endif
