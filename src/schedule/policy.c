#include "schedule/policy.h"

#include <stdlib.h>
#include <string.h>

/* A shorter round is done sooner than its messages would be. */
static const double least_shared_seconds = 300e-6;

static void count_working_ranks(policy *self) {
  int alive = self->usage.ranks - self->usage.lost_ranks;
  self->queue.ranks = (size_t)working_ranks(alive);
  self->rank_0_works = working_ranks(alive) == alive;
}

void policy_create(policy *self, int ranks, piece_sender *send, void *context) {
  size_t count = (size_t)ranks;
  *self = (policy){send,
                   context,
                   {ranks, 0, allocate(count, sizeof(double)), allocate(count, sizeof(int64_t))},
                   allocate(count, sizeof(rank_state))};
  for (int rank = 0; rank < ranks; rank++)
    self->ranks[rank].slowness = 1;
  count_working_ranks(self);
}

void policy_destroy(policy *self) {
  queue_destroy(&self->queue);
  free(self->ranks);
  free(self->usage.busy_seconds);
  free(self->usage.cost);
}

static void assign(policy *self, int rank, const piece *work, double now) {
  rank_state *to = &self->ranks[rank];
  if (!to->held_count)
    to->busy_since = now;
  to->held[to->held_count++] = *work;
  self->running += work->cost;
  self->sent += rank > 0;
  if (rank)
    self->send(self->context, rank, work, !self->rank_0_works);
}

static piece release(policy *self, int rank) {
  rank_state *from = &self->ranks[rank];
  piece oldest = from->held[0];
  if (--from->held_count)
    memmove(from->held, from->held + 1, from->held_count * sizeof oldest);
  self->sent -= rank > 0;
  self->may_feed = self->queue.count;
  return oldest;
}

void policy_prepare(policy *self, scheduled_round *source) {
  for (int rank = 1; rank < self->usage.ranks; rank++)
    assign(self, rank, &(piece){source}, 0);
}

void policy_submit(policy *self, scheduled_round *source) {
  source->serial = ++self->serial;
  source->cells_left = source->next_trial = 0;
  for (trial *each = source->round.trials; each < source->round.trials + source->round.count;
       each++) {
    source->cells_left += each->rows * larger(each->columns, 1);
    each->drew = false;
  }
  double seconds = source->seconds_per_cost * (double)source->cost;
  bool too_short = seconds > 0 && seconds < least_shared_seconds && !source->always_share;
  if (self->usage.ranks == 1 || too_short) {
    source->next = NULL;
    *(self->unshared ? &self->last_unshared->next : &self->unshared) = source;
    self->last_unshared = source;
    return;
  }
  /* Records fade, so that a rank that was slow for a while is tried again. */
  for (int rank = 0; rank < self->usage.ranks && !self->queue.count; rank++)
    self->ranks[rank].slowness += 0.02 * (1 - self->ranks[rank].slowness);
  self->usage.shared_cost += (double)source->cost;
  self->usage.critical_cost += round_critical_cost(&source->round);
  self->may_take_spare = !self->shared_rounds++;
  self->may_feed = true;
  queue_add(&self->queue, source);
}

/* What is left of the pieces that a rank holds, going by the clock. */
static double cost_left(const rank_state *rank, double now) {
  if (!rank->held_count)
    return 0;
  double rate = rank->held->source->seconds_per_cost * rank->slowness, held = 0;
  for (size_t i = 0; i < rank->held_count; i++)
    held += rank->held[i].cost;
  return fmax(held - (rate > 0 ? (now - rank->busy_since) / rate : 0), 0);
}

static double running_cost(const policy *self, double now) {
  double left = 0;
  for (int rank = 0; rank < self->usage.ranks; rank++)
    left += cost_left(&self->ranks[rank], now);
  return left;
}

/* A slow rank may be given nothing, but only while others are at work. */
static bool take_for(policy *self, int rank, double now, piece *work) {
  bool others_work = self->sent || self->ranks[0].held_count;
  /* Going through every rank for every piece would be most of rank 0's work on many ranks. */
  if (!others_work || ++self->takes_since_estimate > self->usage.ranks / 32) {
    self->running = running_cost(self, now);
    self->takes_since_estimate = 0;
  }
  return queue_take(&self->queue, others_work ? self->ranks[rank].slowness : 1, self->running,
                    work);
}

static bool hand_out(policy *self, int rank, double now) {
  piece work;
  bool taken = self->queue.count && take_for(self, rank, now, &work);
  if (taken)
    assign(self, rank, &work, now);
  return taken;
}

/* The fast go first, since the first pieces are the longest. */
void policy_feed(policy *self, double now) {
  self->may_feed = false;
  for (int slow = 0; slow < 2; slow++)
    for (int rank = 1; rank < self->usage.ranks && self->queue.count; rank++) {
      const rank_state *worker = &self->ranks[rank];
      if (!worker->held_count && !worker->lost && (slow || worker->slowness <= SLOW_RANK))
        hand_out(self, rank, now);
    }
}

/* Rank 0 is about to be deaf for the length of its piece, so workers get enough to last. */
static void stock_up(policy *self, double now) {
  double own = self->ranks[0].held->cost;
  for (int rank = 1; rank < self->usage.ranks; rank++) {
    const rank_state *worker = &self->ranks[rank];
    while (!worker->lost && worker->held_count < MOST_HELD && self->queue.count) {
      double left = cost_left(worker, now);
      double fair = (self->queue.cost + running_cost(self, now)) / (double)self->queue.ranks;
      if (left >= 1.5 * own || left + own / 4 > fair || !hand_out(self, rank, now))
        break;
    }
  }
}

/* Among many ranks, rank 0 takes only a piece that ends before any worker will need it. That saves
 * a whole wave when there are as many equal pieces as ranks. */
static bool take_spare(policy *self, double now) {
  if (!self->may_take_spare || self->queue.heap->source->seconds_per_cost <= 0)
    return false;
  double spare = INFINITY, longest = self->queue.heap->longest;
  for (int rank = 1; rank < self->usage.ranks && spare >= longest; rank++)
    if (!self->ranks[rank].lost)
      spare = fmin(spare, 1.15 * cost_left(&self->ranks[rank], now));
  if (spare < longest || !hand_out(self, 0, now))
    return false;
  self->may_take_spare = self->ranks[0].held->cost <= spare;
  if (!self->may_take_spare)
    policy_put_back(self, 0);
  return self->may_take_spare;
}

static void take_unshared(policy *self) {
  scheduled_round *source = self->unshared;
  size_t index = source->next_trial++;
  const trial *whole = &source->round.trials[index];
  double cost = (double)(source->round.count == 1 ? source->cost : trial_cost(whole));
  if (source->next_trial == source->round.count)
    self->unshared = source->next;
  self->ranks->held[self->ranks->held_count++] =
      (piece){source, index, {0, whole->rows, 0, whole->columns}, cost};
}

bool policy_take_own(policy *self, double now) {
  if (self->unshared)
    take_unshared(self);
  else if (self->rank_0_works && hand_out(self, 0, now))
    stock_up(self, now);
  else if (!self->rank_0_works && self->queue.count)
    take_spare(self, now);
  return self->ranks[0].held_count;
}

/* A moving average over the last few rounds, which one delayed round does not upset. */
static void update_rate(scheduled_round *source) {
  const double memory = 0.75;
  double rate = source->timed_seconds / fmax(source->timed_cost, 1), old = source->seconds_per_cost;
  source->seconds_per_cost = old > 0 ? memory * old + (1 - memory) * fmin(rate, 4 * old) : rate;
  source->timed_cost = source->timed_seconds = 0;
}

static void update_slowness(rank_state *rank, const piece *done, double seconds) {
  const scheduled_round *source = done->source;
  double so_far = source->timed_seconds / fmax(source->timed_cost, 1); /* for a first round */
  double expected = (source->seconds_per_cost > 0 ? source->seconds_per_cost : so_far) * done->cost;
  if (expected > 1e-3)
    rank->slowness += 0.5 * (fmin(seconds / expected, 10) - rank->slowness);
}

bool policy_finish(policy *self, int rank, double seconds) {
  piece done = release(self, rank);
  scheduled_round *source = done.source;
  bool shared = !source->next_trial;
  if (!done.part.rows)
    return false;
  if (shared)
    update_slowness(&self->ranks[rank], &done, seconds);
  self->usage.unshared_seconds += shared ? 0 : seconds;
  self->ranks[rank].busy_since += seconds;
  self->usage.busy_seconds[rank] += seconds;
  self->usage.cost[rank] += (int64_t)done.cost;
  source->timed_cost += done.cost;
  source->timed_seconds += seconds;
  source->cells_left -= done.part.rows * larger(done.part.columns, 1);
  if (source->cells_left)
    return false;
  self->shared_rounds -= shared;
  update_rate(source);
  return true;
}

void policy_put_back(policy *self, int rank) {
  piece undone = release(self, rank);
  if (undone.part.rows)
    queue_push(&self->queue, &undone);
  self->may_feed = true;
}

void policy_lose(policy *self, int rank) {
  while (self->ranks[rank].held_count)
    policy_put_back(self, rank);
  self->ranks[rank].lost = true;
  self->usage.lost_ranks++;
  count_working_ranks(self);
}
