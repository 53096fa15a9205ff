/* What the driver knows of the ranks: it submits rounds, and collects them when they are done. */
#ifndef RUN_EXECUTOR_H
#define RUN_EXECUTOR_H

#include "model/guard.h"
#include "model/spec.h"
#include "run/job.h"

/* In flight at once. */
enum { MOST_ORDERS = 10000 };

/* One run's round, and what the executor keeps about that run between rounds. */
typedef struct order {
  const job *job;
  model_spec spec;
  trial_round round;
  int64_t cost;
  void *owner;

  double seconds_per_cost; /* measured; 0 until then */
  double timed_cost, timed_seconds;
  uint64_t serial;
  size_t cells_left;
} order;

typedef struct {
  order *order;
  size_t trial; /* within the round */
  rectangle part;
} piece;

/* A piece without rows only has a system set up. */
static inline trial piece_trial(const piece *self) {
  if (!self->part.rows)
    return (trial){.rule.row_field = ROW_NO_VALUES, .row_noun = "row"};
  return trial_part(&self->order->round.trials[self->trial], self->order->job->system, self->part);
}

typedef struct {
  piece piece; /* its order is NULL if no piece is to blame */
  int rank;
  error error;
} piece_failure;

/* Since the start of this process. */
typedef struct {
  double *busy_seconds;    /* per rank */
  int64_t *cost;           /* per rank */
  double unshared_seconds; /* in rounds too short to share */
  double waiting_seconds;  /* in wait, whether working or not */
  /* Over the shared rounds: their cost, and that of the longest cell of each. */
  double shared_cost, critical_cost;
  int lost_ranks;
} rank_usage;

typedef enum { WAIT_DONE, WAIT_TICK, WAIT_FAILED } wait_result;

typedef struct executor executor;
struct executor {
  int ranks;
  rank_usage usage;

  /* Set by the driver. prepare calls it while it waits, and gives up when it returns false. */
  bool (*keeps_waiting)(void *waiter);
  void *waiter;

  /* Has every rank set up the order's system. Other systems are set up when first needed. */
  bool (*prepare)(executor *, order *, piece_failure *);
  void (*submit)(executor *, order *);
  /* Works or waits until a round is done, a piece fails, or the guard ticks. */
  wait_result (*wait)(executor *, order **done, piece_failure *);
  /* For the guard's thread, while wait is in a model: keeps the other ranks fed. False if a piece
   * has failed, be it the one in this process. */
  bool (*attend)(executor *, const guard_alarm *, piece_failure *);
  /* Abandons all work, and has the other ranks end. A second call does nothing. */
  void (*dismiss)(executor *, exit_status code);
};

#endif
