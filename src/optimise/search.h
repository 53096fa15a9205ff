/* What CNS does in either order of evaluation: learn from a scored generation, keep the answer, and
 * restart when a search gains no more. */
#ifndef OPTIMISE_SEARCH_H
#define OPTIMISE_SEARCH_H

#include "optimise/answer.h"
#include "optimise/descents.h"
#include "optimise/effort.h"
#include "optimise/lagrangian.h"
#include "optimise/memo.h"
#include "optimise/side_searches.h"
#include "optimise/surrogate.h"

/* The children of a round's key, or of the settings'. */
enum { KEY_SAMPLES, KEY_ROLLOUTS, KEY_RESET, KEY_ARRIVALS, KEY_DESCENT, KEY_LOOKAHEAD };

typedef struct {
  cns_settings settings;
  distribution distribution;
  answer answer;
  effort effort;
  stall stall;
  surrogate surrogate; /* if the settings ask for one */
  memo memo;           /* the same */
  descents descents;   /* the same */
  lagrangian lagrangian;
  restarts restarts;
  side_searches sides;
  int64_t generations, ending;
  int64_t probed;     /* whether a descent has had a round */
  int64_t barren;     /* generations in a row without a finite score */
  bool lacks_shaping; /* whether the last one had no such output */

  population population;
  selection selection;
} search;

/* It points into itself, and must not move. Destroy it even after a failure. */
bool search_create(search *self, algorithm_setup *setup, error *err);
void search_destroy(search *self);
void search_bind(search *self, archive *store, const void *stored);

/* These are about the next generation. */
generation_size search_size(const search *self);
bool search_wants_twins(const search *self);
bool search_wants_start(const search *self);
bool search_wants_probe(const search *self);
/* How many of the side searches have a part in it. */
size_t search_sides(const search *self);
/* For a draw that found nothing feasible. False if that has gone on for too long. */
bool search_bears_infeasible(const search *self, error *err);

/* Whether the surrogate has a part in the next generation. */
bool search_uses_surrogate(const search *self);

static inline bool search_uses_memo(const search *self) {
  return self->settings.remembers && !self->answer.noisy;
}

/* `scored` is the trial that showed it, or NULL. */
void search_meet_noise(search *self, const population *scored);
/* The three steps that end a generation, once self->population has its losses. */
void search_report(search *self, outcome *result);
void search_learn(search *self, uint64_t key, rollout_halves halves);
void search_follow(search *self, uint64_t key);
/* In place of the first, for one that has been reported with a descent's probes. */
void search_count(search *self);
/* Once a descent has been told some. */
void search_after_probes(search *self, uint64_t key);
/* Adds the answer's score if that is exact, and any failure. */
void search_conclude(const search *self, outcome *result);
stop_reason search_ending(const search *self);

#endif
