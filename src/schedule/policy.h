/* Which rank gets which piece. The policy is told the time and sends through a callback, so tests
 * drive it as the trainer does. Timing decides where work runs, and nothing else. The constants in
 * this folder are rules of thumb, which tests/schedule/test_policy.c holds close to the best
 * possible time. */
#ifndef SCHEDULE_POLICY_H
#define SCHEDULE_POLICY_H

#include "schedule/queue.h"
#include "schedule/speeds.h"
#include "schedule/timeline.h"

enum { MOST_HELD = 3 }; /* pieces: one at work, and two to last while rank 0 is at its own */

typedef struct {
  size_t held_count;
  double busy_since; /* when it began its oldest piece */
  rank_speed speed;
  double silence;        /* since it was last heard from, or began to hold a piece */
  bool lost;             /* or resting */
  bool in_bulk;          /* how its piece was sent; no other may then overtake it */
  piece held[MOST_HELD]; /* oldest first */
} rank_state;

/* Since the start of this process. */
typedef struct {
  int ranks, lost_ranks, resting_ranks;
  double *busy_seconds;    /* per rank */
  int64_t *cost;           /* per rank */
  double unshared_seconds; /* in rounds too short to share */
  bool has_lent;
  double idle_seconds; /* of rank 0, which the caller adds up */
  /* Over the shared rounds: their cost, and that of the longest cell of each. */
  double shared_cost, critical_cost;
  timeline timeline; /* which the caller fills */
} rank_usage;

static inline int usage_ranks_in_use(const rank_usage *usage) {
  return usage->ranks - usage->resting_ranks;
}

/* In bulk, a piece is one of many that go to idle workers while rank 0 only serves. In the last
 * wave, no work is likely to be left for a worker that is done early. */
typedef enum { SENT_ALONE, SENT_IN_BULK, SENT_IN_LAST_WAVE } sending;
typedef void piece_sender(void *context, int rank, const piece *work, sending how);

typedef struct {
  piece_sender *send;
  void *context;
  rank_usage usage;
  rank_state *ranks;
  uint64_t *idle; /* a bit for each worker that holds nothing and is not lost */
  size_t sent;    /* pieces that workers hold */
  piece_queue queue;
  lag_scatter scatter;
  scheduled_round *unshared, *last_unshared;
  size_t shared_rounds, loans;
  uint64_t serial, pieces;
  double running, estimated_at; /* the cost that ranks hold and have yet to do */
  int takes_since_estimate;
  bool may_feed; /* whether a worker or a piece has become free since the last feeding */
  bool rank_0_works;
  bool may_take_spare;   /* whether rank 0, though it only serves, may run a piece of this round */
  bool serves_meanwhile; /* whether workers count on being fed during rank 0's own piece */
} policy;

void policy_create(policy *self, int ranks, piece_sender *send, void *context);
void policy_destroy(policy *self);

/* Before any work, leaves a worker out for good. */
void policy_rest(policy *self, int rank);
/* Has every worker set up the round's system. */
void policy_prepare(policy *self, scheduled_round *source);
/* `parts` is what is left to do of the round, or NULL for all of it. */
void policy_submit(policy *self, scheduled_round *source, const round_part *parts, size_t count);
/* One trial of a round without a barrier. */
void policy_submit_trial(policy *self, scheduled_round *source, size_t index);
/* Whether an idle worker should borrow this round's run, as the round is too short to share well.
 * `runs` is how many are open. */
bool policy_would_lend(const policy *self, const scheduled_round *source, size_t runs);
/* In place of submitting it. The loan has no rows, and is not queued again if it is lost. */
void policy_lend(policy *self, scheduled_round *source, double now);
/* Sends pieces to idle workers; of use only while `may_feed`. */
void policy_feed(policy *self, double now);
/* The round of which rank 0 is to run a whole trial next, if any. Older work goes first. */
static inline const scheduled_round *policy_next_unshared(const policy *self) {
  bool waits = self->unshared && self->queue.count && self->queue.ranks == 1 &&
               self->queue.heap->serial < self->unshared->serial;
  return waits ? NULL : self->unshared;
}

/* Whether rank 0 is to run a piece itself, which it then holds. */
bool policy_take_own(policy *self, double now);

/* These three are about the oldest piece that the rank holds. Its first `rows` rows were run, and
 * are left in *done. True if that ended its round, or its trial if there is no barrier. */
bool policy_finish(policy *self, int rank, size_t rows, double seconds, piece *done);
void policy_put_back(policy *self, int rank);
void policy_end_loan(policy *self, int rank, double seconds, int64_t cost);
/* How long a worker that holds a piece may be silent. It speaks several times as often. */
double silence_limit(const simulator *system);
static inline void policy_hear(policy *self, int rank) {
  self->ranks[rank].silence = 0;
}

static inline __attribute__((always_inline)) void policy_foresee(const policy *self, int rank) {
  foresee(&self->ranks[rank], offsetof(rank_state, held[1]));
}

/* Adds time in which rank 0 was listening. Returns a worker that has been silent for too long, or
 * 0. */
int policy_find_silent(policy *self, double seconds);
/* Gives a worker up, and its pieces to the others. */
void policy_lose(policy *self, int rank);
/* Takes back one that proves to be alive, and holds nothing. */
void policy_regain(policy *self, int rank);

#endif
