#include "schedule/policy.h"

#include "schedule/grain.h"

#include <stdlib.h>
#include <string.h>

/* A shorter round is done sooner than its messages would be. */
static const double least_shared_seconds = 300e-6;

static void count_working_ranks(policy *self) {
  int alive = usage_ranks_in_use(&self->usage) - self->usage.lost_ranks;
  self->queue.ranks = (size_t)working_ranks(alive);
  self->rank_0_works = working_ranks(alive) == alive;
}

static void note_whether_idle(policy *self, int rank) {
  const rank_state *state = &self->ranks[rank];
  uint64_t bit = UINT64_C(1) << rank % 64, *word = &self->idle[rank / 64];
  *word = rank && !state->held_count && !state->lost ? *word | bit : *word & ~bit;
}

/* The first above `rank`, or 0. */
static int next_idle(const policy *self, int rank) {
  for (rank++; rank < self->usage.ranks; rank += 64 - rank % 64) {
    uint64_t later = self->idle[rank / 64] >> rank % 64;
    if (later)
      return rank + __builtin_ctzll(later);
  }
  return 0;
}

void policy_create(policy *self, int ranks, piece_sender *send, void *context) {
  size_t count = (size_t)ranks;
  *self = (policy){send,
                   context,
                   {ranks, 0, 0, allocate(count, sizeof(double)), allocate(count, sizeof(int64_t))},
                   allocate(count, sizeof(rank_state)),
                   allocate(count / 64 + 1, sizeof(uint64_t))};
  timeline_create(&self->usage.timeline, count);
  for (int rank = 1; rank < ranks; rank++)
    note_whether_idle(self, rank);
  count_working_ranks(self);
}

void policy_destroy(policy *self) {
  queue_destroy(&self->queue);
  free(self->ranks);
  free(self->idle);
  free(self->usage.busy_seconds);
  free(self->usage.cost);
  timeline_destroy(&self->usage.timeline);
}

static void assign(policy *self, int rank, const piece *work, double now) {
  rank_state *to = &self->ranks[rank];
  if (!to->held_count) {
    to->busy_since = now;
    to->silence = 0;
  }
  piece *held = &to->held[to->held_count++];
  *held = *work;
  held->number = ++self->pieces;
  self->running += work->cost;
  if (!rank)
    return;
  self->sent++;
  note_whether_idle(self, rank);
  to->in_bulk = !self->rank_0_works && work->part.rows;
  bool is_last_wave =
      self->shared_rounds == 1 &&
      self->queue.cost < work->cost * ((double)self->queue.ranks - (double)self->sent + 1.5);
  self->send(self->context, rank, held,
             !to->in_bulk   ? SENT_ALONE
             : is_last_wave ? SENT_IN_LAST_WAVE
                            : SENT_IN_BULK);
}

static piece release(policy *self, int rank) {
  rank_state *from = &self->ranks[rank];
  piece oldest = from->held[0];
  if (--from->held_count)
    memmove(from->held, from->held + 1, from->held_count * sizeof oldest);
  self->sent -= rank > 0;
  self->estimated_at = NAN;
  if (rank)
    note_whether_idle(self, rank);
  self->may_feed = self->queue.count;
  self->loans -= oldest.is_loan;
  if (oldest.is_loan)
    oldest.source->is_lent = false;
  return oldest;
}

void policy_rest(policy *self, int rank) {
  self->ranks[rank].lost = true;
  self->usage.resting_ranks++;
  note_whether_idle(self, rank);
  count_working_ranks(self);
}

void policy_prepare(policy *self, scheduled_round *source) {
  for (int rank = 0; (rank = next_idle(self, rank));)
    assign(self, rank, &(piece){source}, 0);
}

/* Whether rank 0 is to run each trial whole. */
static bool stays_whole(const policy *self, const scheduled_round *source) {
  double seconds = source->seconds_per_cost * (double)source->cost;
  if (seconds <= 0 || simulator_keeps_folders(source->system))
    return false;
  if (seconds < least_shared_seconds)
    return self->usage.ranks == 1 || !source->always_share;
  return self->usage.ranks == 1 &&
         (double)source->cost <= grain_cost(source, source->round.trials, 1);
}

static size_t cells_of(rectangle part) {
  return part.rows * larger(part.columns, 1);
}

static round_part all_of(const scheduled_round *source, size_t index) {
  const trial *whole = &source->round.trials[index];
  return (round_part){index, {0, whole->rows, 0, whole->columns}};
}

void policy_submit(policy *self, scheduled_round *source, const round_part *parts, size_t count) {
  source->serial = source->latest_serial = ++self->serial;
  source->cells_left = source->next_trial = 0;
  source->is_shared = parts || !stays_whole(self, source);
  for (int rank = 0; source->is_shared && rank < self->usage.ranks && !self->queue.count; rank++)
    speed_fade(&self->ranks[rank].speed);
  for (size_t i = 0; i < count; i++) {
    round_part next = parts ? parts[i] : all_of(source, i);
    source->cells_left += cells_of(next.part);
    if (source->is_shared)
      queue_add(&self->queue, source, next);
  }
  if (!source->is_shared) {
    source->next = NULL;
    *(self->unshared ? &self->last_unshared->next : &self->unshared) = source;
    self->last_unshared = source;
    return;
  }
  self->queue.share = self->queue.cost / (double)self->queue.ranks;
  self->usage.shared_cost += (double)source->cost;
  self->usage.critical_cost += round_critical_cost(&source->round);
  self->may_take_spare = !self->shared_rounds++;
  self->may_feed = true;
}

void policy_submit_trial(policy *self, scheduled_round *source, size_t index) {
  double cost = (double)trial_cost(&source->round.trials[index]);
  source->latest_serial = ++self->serial;
  source->serial = source->serial ? source->serial : source->latest_serial;
  source->is_shared = self->may_feed = true;
  queue_add(&self->queue, source, all_of(source, index));
  self->usage.shared_cost += cost;
  self->usage.critical_cost += cost / (double)source->round.count;
}

bool policy_would_lend(const policy *self, const scheduled_round *source, size_t runs) {
  const double longest_round = 0.02; /* seconds; with a run for each rank, a longer one is shared */
  if (self->sent + 1 >= (size_t)self->usage.ranks || (self->rank_0_works && runs - self->loans < 2))
    return false;
  double seconds = source->seconds_per_cost * (double)source->cost;
  return seconds > 0 && !source->always_share && !source->timed &&
         seconds < (runs >= self->queue.ranks ? longest_round : least_shared_seconds) &&
         !round_is_costly(source) && next_idle(self, 0);
}

void policy_lend(policy *self, scheduled_round *source, double now) {
  source->is_lent = self->usage.has_lent = true;
  self->loans++;
  assign(self, next_idle(self, 0), &(piece){source, .is_loan = true}, now);
}

void policy_end_loan(policy *self, int rank, double seconds, int64_t cost) {
  scheduled_round *source = release(self, rank).source;
  self->usage.busy_seconds[rank] += seconds;
  self->usage.cost[rank] += cost;
  if (cost)
    source->seconds_per_cost = seconds / (double)cost;
}

static double slowness(const policy *self, const rank_state *rank) {
  return speed_slowness(&rank->speed, &self->scatter);
}

/* What is left of the pieces that a rank holds, going by the clock. */
static double cost_left(const policy *self, const rank_state *rank, double now) {
  if (!rank->held_count)
    return 0;
  double rate = rank->held->source->seconds_per_cost * slowness(self, rank), held = 0;
  for (size_t i = 0; i < rank->held_count; i++)
    held += rank->held[i].cost;
  return fmax(held - (rate > 0 ? (now - rank->busy_since) / rate : 0), 0);
}

static double running_cost(const policy *self, double now) {
  double left = 0;
  for (int rank = 0; rank < (self->sent ? self->usage.ranks : 1); rank++)
    left += cost_left(self, &self->ranks[rank], now);
  return left;
}

/* A slow rank may be given nothing, but only while others are at work or about to be. */
static bool take_for(policy *self, int rank, double now, piece *work) {
  if (self->queue.heap->source->has_no_barrier) /* so nobody waits for a slow rank */
    return queue_take(&self->queue, 1, 0, work);
  bool others_work = self->sent || self->ranks[0].held_count || (rank && self->rank_0_works);
  /* Going through every rank for every piece would be most of rank 0's work on many ranks. While
   * the time stands still, the estimate only grows by what is handed out. */
  const int ranks_per_take = 8;
  if (!self->sent || (now != self->estimated_at &&
                      ++self->takes_since_estimate > self->usage.ranks / ranks_per_take)) {
    self->running = running_cost(self, self->estimated_at = now);
    self->takes_since_estimate = 0;
  }
  return queue_take(&self->queue, others_work ? slowness(self, &self->ranks[rank]) : 1,
                    self->running, work);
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
  size_t due =
      smaller(self->queue.count, self->queue.ranks - smaller(self->sent, self->queue.ranks));
  for (int depth = 0; depth < TRIAL_DEPTHS; depth++)
    for (size_t i = 0; i < due; i++)
      trial_foresee(piece_whole(&self->queue.heap[i]), depth);
  for (int slow = !self->scatter.pairs; slow < 2; slow++)
    for (int rank = next_idle(self, 0), next; self->queue.count && rank; rank = next) {
      policy_foresee(self, next = next_idle(self, rank));
      if (slow || slowness(self, &self->ranks[rank]) <= SLOW_RANK)
        hand_out(self, rank, now);
    }
}

/* Rank 0 is about to be deaf for the length of its piece, so workers get enough to last. */
static void stock_up(policy *self, double now) {
  const double enough = 1.5, least_useful = 0.25; /* in lengths of rank 0's piece */
  double own = self->ranks[0].held->cost;
  for (int rank = 1; rank < self->usage.ranks; rank++) {
    const rank_state *worker = &self->ranks[rank];
    bool is_away =
        worker->lost || (worker->held_count && (worker->held->is_loan || worker->in_bulk));
    while (!is_away && worker->held_count < MOST_HELD && self->queue.count) {
      double left = cost_left(self, worker, now);
      double fair = (self->queue.cost + running_cost(self, now)) / (double)self->queue.ranks;
      if (left >= enough * own || left + least_useful * own > fair || !hand_out(self, rank, now))
        break;
    }
  }
}

/* Among many ranks, rank 0 only serves. But with as many equal pieces as ranks, its taking one
 * saves a second wave. So it takes a costly evaluation, during which its guard serves, or a piece
 * that ends before any worker's does. */
static bool take_spare(policy *self, double now) {
  const double costly_seconds = 0.01; /* long beside the few milliseconds that the guard takes */
  const double leeway = 1.15;         /* for pieces that are only about equal */
  const piece *next = self->queue.heap;
  double rate = round_rate(next->source);
  if (!self->may_take_spare || self->shared_rounds > 1)
    return false;
  if (trial_is_evaluations(piece_whole(next)) &&
      (rate <= 0 || rate * next->longest >= costly_seconds))
    return self->serves_meanwhile = hand_out(self, 0, now);
  if (next->source->seconds_per_cost <= 0)
    return false;
  double spare = INFINITY, longest = self->queue.heap->longest;
  for (int rank = 1; rank < self->usage.ranks && spare >= longest; rank++)
    if (!self->ranks[rank].lost)
      spare = fmin(spare, leeway * cost_left(self, &self->ranks[rank], now));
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
  self->serves_meanwhile = false;
  if (policy_next_unshared(self)) {
    take_unshared(self);
  } else if (self->queue.count && self->queue.heap->source->has_no_barrier) {
    /* No slot is refilled while rank 0 is at work, so the queue must last the workers. */
    if (self->rank_0_works && self->queue.count + 1 >= self->queue.ranks)
      self->serves_meanwhile = hand_out(self, 0, now) && self->sent;
  } else if (self->rank_0_works && hand_out(self, 0, now)) {
    self->serves_meanwhile = self->sent && piece_is_long(self->ranks->held);
    if (!self->serves_meanwhile)
      stock_up(self, now);
  } else if (!self->rank_0_works && self->queue.count) {
    take_spare(self, now);
  }
  return self->ranks[0].held_count;
}

/* A moving average over the last few rounds, which a short delay does not upset. */
static void update_rate(scheduled_round *source) {
  const double memory = 0.75, reliable_seconds = 0.25, most_rise = 4;
  double rate = source->timed_seconds / fmax(source->timed_cost, 1), old = source->seconds_per_cost;
  double believed = source->timed_seconds > reliable_seconds ? rate : fmin(rate, most_rise * old);
  source->seconds_per_cost = old > 0 ? memory * old + (1 - memory) * believed : rate;
  source->timed_cost = source->timed_seconds = 0;
}

static void update_speed(policy *self, rank_state *rank, const piece *done, double seconds) {
  scheduled_round *source = done->source;
  const double least_seconds = 1e-3, remembered_per_rank = 8; /* a shorter time is mostly jitter */
  if (seconds < least_seconds)
    return;
  double log_rate = log(seconds / done->cost);
  if (source->rated_pieces)
    speed_observe(&rank->speed, &self->scatter, log_rate - source->log_rate,
                  trial_is_evaluations(piece_whole(done)));
  /* The usual time is that of the ranks which are not known to be slow. */
  if (slowness(self, rank) > SLOW_RANK)
    return;
  source->rated_pieces = fmin(source->rated_pieces + 1, remembered_per_rank * self->usage.ranks);
  source->log_rate += (log_rate - source->log_rate) / source->rated_pieces;
}

bool policy_finish(policy *self, int rank, size_t rows, double seconds, piece *done) {
  *done = release(self, rank);
  scheduled_round *source = done->source;
  if (!done->part.rows)
    return false;
  if (rows < done->part.rows) {
    rectangle rest = {done->part.row + rows, done->part.rows - rows, done->part.column,
                      done->part.columns};
    queue_add(&self->queue, source, (round_part){done->trial, rest});
    self->may_feed = true;
    done->cost *= (double)rows / (double)done->part.rows;
    done->part.rows = rows;
  }
  if (!source->is_shared)
    self->usage.unshared_seconds += seconds;
  else if (!source->has_no_barrier)
    update_speed(self, &self->ranks[rank], done, seconds);
  self->ranks[rank].busy_since += seconds;
  self->usage.busy_seconds[rank] += seconds;
  self->usage.cost[rank] += (int64_t)done->cost;
  source->timed_cost += done->cost;
  source->timed_seconds += seconds;
  if (source->has_no_barrier)
    return true;
  source->cells_left -= cells_of(done->part);
  if (source->cells_left)
    return false;
  self->shared_rounds -= source->is_shared;
  update_rate(source);
  return true;
}

void policy_put_back(policy *self, int rank) {
  piece undone = release(self, rank);
  if (undone.part.rows)
    queue_push(&self->queue, &undone);
  self->may_feed = true;
}

double silence_limit(const simulator *system) {
  /* A little over the hang limit, so that a worker can report its own hang, and the time to send it
   * a state at 1 Gbit/s. */
  const double usual = 40, least = 1.5, hang_limits = 1.25, slow_bytes_per_second = 1e8;
  return fmax(fmin(usual, hang_limits * system->hang_limit), least) +
         (double)system->state_bytes / slow_bytes_per_second;
}

int policy_find_silent(policy *self, double seconds) {
  int found = 0;
  for (int rank = 1; rank < self->usage.ranks; rank++) {
    rank_state *worker = &self->ranks[rank];
    if (worker->held_count &&
        (worker->silence += seconds) > silence_limit(worker->held->source->system))
      found = rank;
  }
  return found;
}

void policy_lose(policy *self, int rank) {
  while (self->ranks[rank].held_count)
    policy_put_back(self, rank);
  self->ranks[rank].lost = true;
  note_whether_idle(self, rank);
  self->usage.lost_ranks++;
  count_working_ranks(self);
}

void policy_regain(policy *self, int rank) {
  self->ranks[rank].lost = false;
  note_whether_idle(self, rank);
  self->usage.lost_ranks--;
  self->may_feed = true;
  count_working_ranks(self);
}
