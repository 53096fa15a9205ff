#include "schedule/queue.h"

#include "schedule/grain.h"

#include <stdlib.h>

/* Bounds a message, and with it a worker's memory. */
static const double most_bytes = 16e6, most_cells = 1e6;

double round_critical_cost(const trial_round *round) {
  double longest = 0;
  for (size_t i = 0; i < round->count; i++)
    longest = fmax(longest, trial_longest_cell(&round->trials[i], 0));
  return longest;
}

void queue_destroy(piece_queue *self) {
  free(self->heap);
}

/* The oldest round first, and within it the longest cell. */
static bool goes_before(const piece *a, const piece *b) {
  if (a->serial != b->serial)
    return a->serial < b->serial;
  return a->longest != b->longest ? a->longest > b->longest : a->cost > b->cost;
}

/* The queue is a binary heap. This puts `item` in the hole at `at`, or where it belongs. */
static void settle(piece_queue *self, size_t at, piece item) {
  piece *heap = self->heap;
  for (; at && goes_before(&item, &heap[(at - 1) / 2]); at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  for (size_t child; (child = 2 * at + 1) < self->count; at = child) {
    child += child + 1 < self->count && goes_before(&heap[child + 1], &heap[child]);
    if (!goes_before(&heap[child], &item))
      break;
    heap[at] = heap[child];
  }
  heap[at] = item;
}

void queue_push(piece_queue *self, const piece *unfinished) {
  (void)APPEND(self->heap, self->count);
  settle(self, self->count - 1, *unfinished);
  self->cost += unfinished->cost;
}

void queue_add(piece_queue *self, scheduled_round *source, round_part work) {
  piece added = {source, work.trial, work.part, .serial = source->latest_serial};
  trial part = piece_trial(&added);
  added.cost = (double)trial_cost(&part);
  added.longest = trial_longest_cell(&part, 0);
  if (part.rows)
    queue_push(self, &added);
}

size_t queue_withdraw(piece_queue *self, const scheduled_round *source) {
  piece_queue old = *self;
  *self = (piece_queue){.share = old.share, .ranks = old.ranks};
  for (size_t i = 0; i < old.count; i++)
    if (old.heap[i].source != source)
      queue_push(self, &old.heap[i]);
  queue_destroy(&old);
  return old.count - self->count;
}

static size_t least_urgent(const piece_queue *self) {
  size_t last = self->count - 1;
  for (size_t i = self->count / 2; i < self->count; i++)
    last = goes_before(&self->heap[last], &self->heap[i]) ? i : last;
  return last;
}

/* Keeps the first `rows` rows, and queues the rest. */
static void cut_rows(piece_queue *self, piece *taken, size_t rows) {
  piece rest = *taken;
  taken->cost *= (double)rows / (double)taken->part.rows;
  taken->part.rows = rows;
  rest.cost -= taken->cost;
  rest.part.row += rows;
  rest.part.rows -= rows;
  queue_push(self, &rest);
}

/* Keeps the first columns up to `target`, at least one, and queues the rest: unless the rest is
 * below `least_rest`, and not worth repeating the leads for. */
static void cut_columns(piece_queue *self, piece *taken, double target, double least_rest) {
  const trial *work = piece_whole(taken);
  rectangle *part = &taken->part;
  double rows = (double)part->rows, leads = rows * (double)work->rule.lead_steps, kept = leads;
  size_t columns = 0;
  for (; columns < part->columns; columns++) {
    double more = rows * (double)trial_cell_cost(work, part->column + columns);
    if (columns && (kept + more > target || rows * (double)(columns + 1) > most_cells))
      break;
    kept += more;
  }
  if (columns == part->columns ||
      (taken->cost - kept < least_rest && rows * (double)part->columns <= most_cells))
    return;
  piece rest = *taken;
  rest.cost = taken->cost - kept + leads;
  rest.part.column += columns;
  rest.part.columns -= columns;
  rest.longest = trial_longest_cell(work, rest.part.column);
  queue_push(self, &rest);
  taken->cost = kept;
  part->columns = columns;
}

static size_t rows_that_fit(const piece *item) {
  const trial *work = piece_whole(item);
  const simulator *system = item->source->system;
  size_t bytes = trial_row_bytes(work, system) + (work->candidates ? system->state_bytes : 0);
  return larger((size_t)fmin(most_bytes / (double)larger(bytes, 1), most_cells), 1);
}

/* Cuts a piece down to about `target` where that repeats few leads, and in any case to `limit`,
 * past which it would hold the round up. */
static void trim(piece_queue *self, piece *taken, double target, double limit) {
  const trial *work = piece_whole(taken);
  rectangle *part = &taken->part;
  const double most_in_leads = 0.02, least_rest_leads = 10;
  double lead = (double)work->rule.lead_steps, row_cost = taken->cost / (double)part->rows;
  /* Whole rows repeat no lead. But where leads are cheap, a few columns of many rows are better:
   * their futures end together, which keeps lanes full, and shared noise is drawn once. */
  double whole_rows = fmin(target / row_cost + 0.5, limit / row_cost);
  double tall = fmin(target / taken->longest, lead > 0 ? most_in_leads * target / lead : INFINITY);
  double rows = fmin(fmax(whole_rows, part->columns > 1 ? tall : 0), (double)part->rows);
  size_t kept = smaller(larger((size_t)rows, 1), rows_that_fit(taken));
  if (kept < part->rows)
    cut_rows(self, taken, kept);
  if (part->columns < 2 ||
      (taken->cost <= target && (double)part->rows * (double)part->columns <= most_cells))
    return;
  double leads = (double)part->rows * lead;
  cut_columns(self, taken, fmin(fmax(target, LEADS_PER_PIECE * leads), limit),
              taken->cost > limit ? 0 : least_rest_leads * leads);
}

bool queue_take(piece_queue *self, double slowness, double running, piece *taken) {
  if (!self->count)
    return false;
  /* Guided self-scheduling: a piece is a little less than a rank's part of what is queued. It may
   * last a little past the horizon, when all would be done, and is never a sliver of the round. */
  const double undershoot = 1.25, overrun = 1.05, most_pieces_per_rank = 100;
  bool slow = slowness > SLOW_RANK;
  double horizon = (self->cost + running) / (double)self->ranks;
  double target = self->cost / (double)self->ranks / undershoot;
  size_t chosen = slow ? least_urgent(self) : 0;
  *taken = self->heap[chosen];
  if (slow && (slowness - 1) * taken->longest > target)
    return false;
  if (chosen < --self->count)
    settle(self, chosen, self->heap[self->count]);
  self->cost = self->count ? self->cost - taken->cost : 0;

  const scheduled_round *work = taken->source;
  double least = self->share / most_pieces_per_rank, pace = fmax(slowness, 1);
  if (work->seconds_per_cost > 0 && !work->always_share)
    least = fmax(least, least_piece_seconds(self->ranks) / work->seconds_per_cost);
  double grain = grain_cost(work, piece_whole(taken), self->ranks);
  /* One rank has nobody to finish together with. */
  least = self->ranks > 1 ? least : grain;
  trim(self, taken, fmin(fmax(target / pace, least), grain),
       fmin(fmax(overrun * horizon / pace, least), grain));
  return true;
}
