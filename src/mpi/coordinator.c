#include "mpi/coordinator.h"

#include "base/clock.h"
#include "mpi/crew.h"
#include "mpi/deaths.h"
#include "run/console.h"

#include <stdlib.h>
#include <string.h>

/* A shorter round is done sooner than its messages would be. */
static const double least_shared_seconds = 300e-6;

typedef struct {
  order **items;
  size_t count;
} order_queue;

typedef struct {
  executor public; /* first, so that an entry can find the rest */
  crew crew;
  scheduler scheduler;
  order_queue unshared, done;
  piece own; /* what the main thread is running */
  double own_cost;
  double *slowness;          /* per rank: its time against the expected, smoothed */
  double *busy_since;        /* per rank: when it began its oldest piece */
  double held_cost, running; /* of the pieces that workers hold: all, and what is still to do */
  int takes_since_estimate;
  bool may_feed; /* whether a worker or a piece has become free since the last feeding */
  uint64_t serial, checked_tick;
  bool lone_round; /* no other run's round is waiting on rank 0 */
  bool rank_0_works, dismissed, failed;
  piece_failure failure;
} coordinator;

static order *dequeue(order_queue *queue) {
  order *first = queue->items[0];
  if (--queue->count)
    memmove(queue->items, queue->items + 1, queue->count * sizeof(order *));
  return first;
}

static void enqueue(order_queue *queue, order *last) {
  queue->items[queue->count++] = last;
}

static void fail(coordinator *self, int rank, piece work, const error *err) {
  if (!work.part.rows)
    work.order = NULL;
  if (!self->failed)
    self->failure = (piece_failure){work, rank, *err};
  self->failed = true;
}

static void record_time(coordinator *self, int rank, order *work, double cost, double seconds) {
  self->public.usage.busy_seconds[rank] += seconds;
  self->public.usage.cost[rank] += (int64_t)cost;
  work->timed_cost += cost;
  work->timed_seconds += seconds;
}

/* A moving average over the last few rounds, which one delayed round does not upset. */
static void update_rate(order *work) {
  const double memory = 0.75;
  double rate = work->timed_seconds / fmax(work->timed_cost, 1), old = work->seconds_per_cost;
  work->seconds_per_cost = old > 0 ? memory * old + (1 - memory) * fmin(rate, 4 * old) : rate;
  work->timed_cost = work->timed_seconds = 0;
}

static void finish_piece(coordinator *self, int rank, const queued_piece *work, double seconds) {
  order *whole = work->piece.order;
  const rectangle *part = &work->piece.part;
  double so_far = whole->timed_seconds / fmax(whole->timed_cost, 1); /* for a first round */
  double expected = (whole->seconds_per_cost > 0 ? whole->seconds_per_cost : so_far) * work->cost;
  if (expected > 1e-3)
    self->slowness[rank] += 0.5 * (fmin(seconds / expected, 10) - self->slowness[rank]);
  record_time(self, rank, whole, work->cost, seconds);
  whole->cells_left -= part->rows * larger(part->columns, 1);
  if (part->rows && !whole->cells_left) {
    update_rate(whole);
    enqueue(&self->done, whole);
  }
}

static void count_working_ranks(coordinator *self) {
  int alive = self->public.ranks - self->public.usage.lost_ranks;
  self->scheduler.ranks = (size_t)working_ranks(alive);
  self->rank_0_works = working_ranks(alive) == alive;
}

static void share_out_the_dead(coordinator *self) {
  deaths_find(self->crew.dead);
  for (int rank = 1; rank < self->public.ranks; rank++) {
    crew_member *worker = &self->crew.members[rank];
    if (!self->crew.dead[rank] || worker->gone)
      continue;
    console_note("rank %d has died; the others take over its work", rank);
    crew_bury(&self->crew, rank);
    for (; worker->held_count; worker->held_count--) {
      const queued_piece *work = &worker->held[worker->held_count - 1];
      self->held_cost -= work->cost;
      if (work->piece.part.rows)
        scheduler_put_back(&self->scheduler, work);
    }
    self->public.usage.lost_ranks++;
    count_working_ranks(self);
  }
}

/* True if anything came. */
static bool collect(coordinator *self) {
  crew_result result;
  bool any = false;
  /* A few at a time, so that a stream of replies does not keep their senders idle. */
  for (int taken = 0; taken < 32 && crew_collect(&self->crew, &result); taken++) {
    any = true;
    self->held_cost -= result.work.cost;
    self->busy_since[result.rank] += result.seconds;
    if (result.failed)
      fail(self, result.rank, result.work.piece, &result.error);
    else if (result.undone)
      scheduler_put_back(&self->scheduler, &result.work);
    else
      finish_piece(self, result.rank, &result.work, result.seconds);
  }
  self->may_feed |= any || self->checked_tick != guard_ticks();
  if (self->checked_tick != guard_ticks())
    share_out_the_dead(self);
  self->checked_tick = guard_ticks();
  return any;
}

/* What is left of the pieces that a worker holds, going by the clock. */
static double cost_left(const coordinator *self, int rank, double now) {
  const crew_member *worker = &self->crew.members[rank];
  if (!worker->held_count)
    return 0;
  double rate = worker->held->piece.order->seconds_per_cost * self->slowness[rank], held = 0;
  for (size_t i = 0; i < worker->held_count; i++)
    held += worker->held[i].cost;
  return fmax(held - (rate > 0 ? (now - self->busy_since[rank]) / rate : 0), 0);
}

static double running_cost(const coordinator *self) {
  double now = clock_now(), left = self->own_cost;
  for (int rank = 1; rank < self->public.ranks; rank++)
    left += cost_left(self, rank, now);
  return left;
}

/* A slow rank may be given nothing, but only while others are at work. */
static bool take_for(coordinator *self, int rank, queued_piece *work) {
  bool others_work = self->held_cost + self->own_cost > 0.5;
  if (!self->scheduler.count)
    return false;
  /* Going through every rank for every piece would be most of rank 0's work on many ranks. */
  if (!others_work || ++self->takes_since_estimate > self->public.ranks / 32) {
    self->running = running_cost(self);
    self->takes_since_estimate = 0;
  }
  return scheduler_take(&self->scheduler, others_work ? self->slowness[rank] : 1, self->running,
                        work);
}

static bool hand_out(coordinator *self, int rank) {
  queued_piece work;
  if (!take_for(self, rank, &work))
    return false;
  self->held_cost += work.cost;
  if (!self->crew.members[rank].held_count)
    self->busy_since[rank] = clock_now();
  self->running += work.cost;
  (self->rank_0_works ? crew_send : crew_send_in_bulk)(&self->crew, rank, &work);
  return true;
}

/* The fast go first, since the first pieces are the longest. */
static void feed_the_idle(coordinator *self) {
  if (!self->may_feed)
    return;
  self->may_feed = false;
  for (int slow = 0; slow < 2; slow++)
    for (int rank = 1; rank < self->public.ranks && self->scheduler.count; rank++) {
      const crew_member *worker = &self->crew.members[rank];
      if (!worker->held_count && !worker->gone && (slow || self->slowness[rank] <= SLOW_RANK))
        hand_out(self, rank);
    }
  crew_post(&self->crew);
}

/* Rank 0 is about to be deaf for the length of its piece, so workers get enough to last. */
static void stock_up(coordinator *self) {
  for (int rank = 1; rank < self->public.ranks; rank++) {
    const crew_member *worker = &self->crew.members[rank];
    while (!worker->gone && worker->held_count < MOST_HELD && self->scheduler.count) {
      double left = cost_left(self, rank, clock_now());
      double fair =
          (self->scheduler.queued_cost + running_cost(self)) / (double)self->scheduler.ranks;
      if (left >= 1.5 * self->own_cost || left + self->own_cost / 4 > fair || !hand_out(self, rank))
        break;
    }
  }
}

/* A large request may need its sender's help to arrive. */
static void let_requests_leave(coordinator *self) {
  for (double since = clock_now(); !outbox_flush(&self->crew.outbox); post_pause(since))
    if (clock_now() - since > 100e-6)
      break;
}

static bool run_here(coordinator *self, piece work, trial *part) {
  error err;
  self->own = work;
  guard_enter(work.order->job->hang_limit);
  bool ok = trial_run(part, work.order->job->system, &err);
  guard_leave();
  if (!ok)
    fail(self, 0, work, &err);
  return ok;
}

/* Among many ranks, rank 0 takes only a piece that ends before any worker will need it. That saves
 * a whole wave when there are as many equal pieces as ranks. */
static bool take_spare_piece(coordinator *self, queued_piece *work) {
  if (!self->lone_round || !self->scheduler.count ||
      self->scheduler.queue->piece.order->seconds_per_cost <= 0)
    return false;
  double now = clock_now(), spare = INFINITY, longest = self->scheduler.queue->longest;
  for (int rank = 1; rank < self->public.ranks && spare >= longest; rank++)
    if (!self->crew.members[rank].gone)
      spare = fmin(spare, 1.15 * cost_left(self, rank, now));
  if (spare < longest || !take_for(self, 0, work))
    return false;
  if (work->cost > spare) {
    scheduler_put_back(&self->scheduler, work);
    self->lone_round = false;
  }
  return self->lone_round;
}

static bool run_own_piece(coordinator *self) {
  queued_piece work;
  if (!(self->rank_0_works ? take_for(self, 0, &work) : take_spare_piece(self, &work)))
    return false;
  self->own_cost = work.cost;
  if (self->rank_0_works)
    stock_up(self);
  let_requests_leave(self);
  trial *whole = &work.piece.order->round.trials[work.piece.trial];
  trial part = piece_trial(&work.piece);
  double began = clock_now();
  if (run_here(self, work.piece, &part)) {
    whole->drew |= part.drew;
    finish_piece(self, 0, &work, clock_now() - began);
  }
  self->own_cost = 0;
  self->may_feed = true;
  return true;
}

static void run_unshared(coordinator *self, double began) {
  order *work = dequeue(&self->unshared);
  for (size_t i = 0; i < work->round.count; i++) {
    trial *whole = &work->round.trials[i];
    if (!run_here(self, (piece){work, i, {0, whole->rows, 0, whole->columns}}, whole))
      return;
  }
  double seconds = clock_now() - began;
  self->public.usage.unshared_seconds += seconds;
  self->public.usage.waiting_seconds += seconds;
  record_time(self, 0, work, (double)work->cost, seconds);
  update_rate(work);
  enqueue(&self->done, work);
}

static void work_or_wait(coordinator *self, double began) {
  uint64_t tick = guard_ticks();
  for (double since = began; !self->done.count && !self->failed && tick == guard_ticks();) {
    bool moved = collect(self);
    feed_the_idle(self);
    if (self->unshared.count)
      break;
    if (!self->done.count && !self->failed)
      moved |= run_own_piece(self);
    if (moved)
      since = clock_now();
    else
      post_pause(since);
  }
  self->public.usage.waiting_seconds += clock_now() - began;
}

static wait_result wait_for_round(executor *public, order **done, piece_failure *failure) {
  coordinator *self = (coordinator *)public;
  if (!self->done.count && (self->held_cost > 0.5 || self->scheduler.count))
    work_or_wait(self, clock_now());
  if (!self->done.count && !self->failed && self->unshared.count)
    run_unshared(self, clock_now());
  if (self->failed) {
    *failure = self->failure;
    return WAIT_FAILED;
  }
  if (!self->done.count)
    return WAIT_TICK;
  *done = dequeue(&self->done);
  return WAIT_DONE;
}

static void submit(executor *public, order *work) {
  coordinator *self = (coordinator *)public;
  work->serial = ++self->serial;
  double seconds = work->seconds_per_cost * (double)work->cost;
  bool too_short = seconds > 0 && seconds < least_shared_seconds && !work->job->always_share;
  if (public->ranks == 1 || too_short || !work->cost) {
    enqueue(&self->unshared, work);
    return;
  }
  for (size_t i = 0; i < work->round.count; i++)
    work->round.trials[i].drew = false;
  /* Records fade, so that a rank that was slow for a while is tried again. */
  for (int rank = 0; rank < public->ranks && !self->scheduler.count; rank++)
    self->slowness[rank] += 0.02 * (1 - self->slowness[rank]);
  public->usage.shared_cost += (double)work->cost;
  public->usage.critical_cost += round_critical_cost(&work->round);
  self->lone_round = !self->scheduler.count && self->held_cost < 0.5 && !self->done.count;
  scheduler_add(&self->scheduler, work);
  self->may_feed = true;
}

static bool any_held(const coordinator *self) {
  for (int rank = 1; rank < self->public.ranks; rank++)
    if (self->crew.members[rank].held_count)
      return true;
  return false;
}

static bool prepare(executor *public, order *work, piece_failure *failure) {
  coordinator *self = (coordinator *)public;
  for (int rank = 1; rank < public->ranks; rank++)
    crew_send(&self->crew, rank, &(queued_piece){.piece.order = work});
  for (double since = clock_now();
       any_held(self) && !self->failed && public->keeps_waiting(public->waiter);)
    if (!collect(self))
      post_pause(since);
  *failure = self->failure;
  return !self->failed;
}

static bool attend(executor *public, const guard_alarm *alarm, piece_failure *failure) {
  coordinator *self = (coordinator *)public;
  if (alarm->fault) {
    error err;
    error_set(&err, STATUS_FAILED, "the system %s", alarm->fault);
    fail(self, 0, self->own, &err);
  } else if (public->ranks > 1) {
    collect(self);
    feed_the_idle(self);
  }
  *failure = self->failure;
  return !self->failed;
}

static void dismiss(executor *public, exit_status code) {
  coordinator *self = (coordinator *)public;
  if (!self->dismissed)
    crew_dismiss(&self->crew, code);
  self->dismissed = true;
}

executor *coordinator_create(int ranks) {
  coordinator *self = allocate(1, sizeof *self);
  self->public = (executor){.ranks = ranks,
                            .usage = {.busy_seconds = allocate((size_t)ranks, sizeof(double)),
                                      .cost = allocate((size_t)ranks, sizeof(int64_t))},
                            .prepare = prepare,
                            .submit = submit,
                            .wait = wait_for_round,
                            .attend = attend,
                            .dismiss = dismiss};
  crew_create(&self->crew, ranks);
  self->unshared.items = allocate(MOST_ORDERS, sizeof(order *));
  self->done.items = allocate(MOST_ORDERS, sizeof(order *));
  self->busy_since = allocate((size_t)ranks, sizeof(double));
  self->slowness = allocate((size_t)ranks, sizeof(double));
  for (int rank = 0; rank < ranks; rank++)
    self->slowness[rank] = 1;
  count_working_ranks(self);
  return &self->public;
}

void coordinator_destroy(executor *public) {
  coordinator *self = (coordinator *)public;
  crew_destroy(&self->crew);
  scheduler_destroy(&self->scheduler);
  free(self->unshared.items);
  free(self->done.items);
  free(self->slowness);
  free(self->busy_since);
  free(public->usage.busy_seconds);
  free(public->usage.cost);
  free(self);
}
