/* A round on its way through the ranks, and the pieces into which it is cut. A trial is a table of
 * cells: a row is a candidate, which first takes the steps of its lead, and a column one of its
 * futures. Cost is steps plus scores. */
#ifndef SCHEDULE_PIECE_H
#define SCHEDULE_PIECE_H

#include "base/foresee.h"
#include "model/trial.h"
#include "systems/spec.h"

/* A run has one, and fills in each of its rounds in turn. */
typedef struct scheduled_round {
  trial_round round;
  int64_t cost;
  const simulator *system;
  model_spec spec;
  uint64_t spec_digest; /* 0 until a worker needs it */
  char *fingerprint;    /* rank 0's, if there are workers */
  bool always_share;
  bool has_no_barrier; /* its trials are submitted one by one, and each ends by itself */
  bool timed;          /* whether each cell's time is recorded */
  double keep_from;    /* as in a recorder_request */
  void *owner;

  /* The rest is the policy's. */
  double seconds_per_cost; /* measured; 0 until then */
  double timed_cost, timed_seconds;
  uint64_t serial, latest_serial; /* of its first submission, and of its latest */
  double log_rate, rated_pieces; /* the mean log of the pieces' seconds per cost, and their count */
  bool is_shared, is_lent;
  size_t cells_left, next_trial;
  struct scheduled_round *next;
} scheduled_round;

typedef struct {
  scheduled_round *source;
  size_t trial;    /* within the round */
  rectangle part;  /* without rows, the piece only has the system set up */
  double cost;     /* with the leads that the piece repeats */
  double longest;  /* the cost of its longest cell, with the lead */
  uint64_t serial; /* of the submission that it came in */
  bool is_loan;    /* the whole run, in place of a part of its round */
  uint64_t number; /* once it is given to a rank */
} piece;

static inline trial *piece_whole(const piece *self) {
  return &self->source->round.trials[self->trial];
}

static inline trial piece_trial(const piece *self) {
  if (!self->part.rows)
    return (trial){.rule.row_field = ROW_NO_VALUES, .row_noun = "row"};
  return trial_part(piece_whole(self), self->source->system, self->part);
}

enum { TRIAL_DEPTHS = 2 };

/* Of a thousand slots, one has left the cache by its next turn. The first depth is its trial, and
 * the second, some time later, what that points to. */
static inline __attribute__((always_inline)) void trial_foresee(const trial *self, int depth) {
  if (!depth) {
    foresee(self, sizeof *self);
    return;
  }
  __builtin_prefetch(self->sums);
  __builtin_prefetch(self->lengths);
  if (self->row_values)
    foresee(self->row_values, 16 * sizeof(double));
}

#endif
