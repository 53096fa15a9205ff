#include "optimise/output_scales.h"

#include "numerics/ranking.h"

#include <stdlib.h>
#include <string.h>

enum { WINDOW = 5, MOST_ROWS = 8 * WINDOW };
/* What an output keeps after its latest changes: their number, the scale that the first window
 * gave, which none exceeds, and whether the best point has moved since the last. */
enum { COUNT = WINDOW, CEILING, HAS_MOVED, KEPT };
enum { COLUMNS = WITH_NUMBERS | WITH_CHOICES | WITH_LOSSES | WITH_OUTPUTS };

/* Our own. A point's least size, in first spreads. The rest are parts of its size: a move that
 * calls for a new measure, and the shortest step that shows more than rounding. */
static const double least_size = 1e-3, far_move = 0.3, shortest_step = 1e-7;
/* A step along a limit changes the output by less than this part of its scale, and says nothing. */
static const double least_change = 1e-6;
/* A scale changes only by more than the first factor, and falls by at most the second at a time. */
static const double notable = 4, steepest_fall = 1e3;

void output_scales_create(output_scales *self, const search_settings *settings) {
  const constraint_list *limits = settings->constraints;
  *self = (output_scales){settings};
  self->place = allocate(limits->count ? settings->space.counts[NUMBERS] : 0, sizeof(double));
  self->outputs = allocate(KEPT * limits->output_count, sizeof(double));
  points_create(&self->best, settings, COLUMNS);
  for (size_t i = 0; i < limits->output_count; i++)
    constraints_set_scale(limits, i, 0);
}

void output_scales_destroy(output_scales *self) {
  points_destroy(&self->best);
  free(self->place);
  free(self->outputs);
}

/* A run that has stored none goes on from the limits' sizes, by which its answer was judged. */
void output_scales_bind(output_scales *self, archive *store) {
  const constraint_list *limits = self->settings->constraints;
  if (!limits->count)
    return;
  if (store->loading && !archive_find(store, "cns/scales/scale")) {
    for (const constraint *each = limits->items; each < limits->items + limits->count; each++)
      constraints_set_scale(limits, each->output, each->limit ? fabs(each->limit) : 1);
    return;
  }
  archive_reals(store, "cns/scales/scale", limits->scales, limits->output_count);
  archive_reals(store, "cns/scales/place", self->place, self->settings->space.counts[NUMBERS]);
  archive_bind(store, "cns/scales/windows", DSML_F64, 2, (size_t[]){limits->output_count, KEPT},
               self->outputs);
  points_bind(&self->best, store, "cns/scales/best", COLUMNS);
  for (size_t i = 0; store->loading && i < limits->output_count; i++) {
    constraints_set_scale(limits, i, limits->scales[i]);
    if (!(self->outputs[i * KEPT + COUNT] >= 0 && self->outputs[i * KEPT + COUNT] < WINDOW))
      archive_reject(store, "cns/scales/windows");
  }
}

/* In first spreads; from the origin if `from` is NULL. */
static double distance(const output_scales *self, const double *from, const double *to) {
  const search_space *space = &self->settings->space;
  double most = 0;
  for (size_t i = 0; i < space->counts[NUMBERS]; i++)
    most = fmax(most, fabs(to[i] - (from ? from[i] : 0)) / space->first_spread[i]);
  return most;
}

static double size_at(const output_scales *self, const double *numbers) {
  return fmin(fmax(distance(self, NULL, numbers), least_size), 1);
}

/* The lower of two in the middle, since one of two may be a stand-in for a failure. */
static double median(const double *changes, size_t count) {
  ranked order[WINDOW];
  rank_losses(changes, count, order);
  return order[(count - 1) / 2].loss;
}

/* Returns the output's new scale. Until the first window is full, that only grows. */
static double take_change(double *kept, double scale, double change) {
  kept[(size_t)kept[COUNT]++] = change;
  double found = median(kept, (size_t)kept[COUNT]);
  if (!kept[CEILING])
    scale = kept[COUNT] > 2 || !scale ? fmax(scale, found) : scale;
  if (kept[COUNT] < WINDOW)
    return scale;
  bool may_fall = kept[HAS_MOVED] != 0 && found < scale / notable;
  kept[CEILING] = kept[CEILING] ? kept[CEILING] : scale;
  kept[COUNT] = kept[HAS_MOVED] = 0;
  return may_fall                  ? fmax(found, scale / steepest_fall)
         : found > notable * scale ? fmin(found, kept[CEILING])
                                   : scale;
}

static void compare(output_scales *self, const point_table *scored, size_t row, bool is_noisy) {
  const constraint_list *limits = self->settings->constraints;
  const double *home = self->best.coordinates[NUMBERS];
  double step = distance(self, home, point_coordinates(scored, NUMBERS, row)) / size_at(self, home);
  if (memcmp(self->best.coordinates[CHOICES], point_coordinates(scored, CHOICES, row),
             scored->widths[CHOICES] * sizeof(double)) != 0)
    step = fmax(step, 1);
  for (size_t i = 0; step > 0 && i < limits->output_count; i++) {
    double *kept = self->outputs + i * KEPT, scale = limits->scales[i];
    double change = fabs(point_outputs(scored, row)[i] - self->best.outputs[i]) / step;
    bool tells = !kept[CEILING] || (!is_noisy && step > shortest_step && step <= 1);
    if (!tells || !(change > least_change * scale && change < INFINITY))
      continue;
    double next = take_change(kept, scale, change);
    if (next != scale)
      constraints_set_scale(limits, i, next);
  }
}

/* Where the point has shrunk, its terms are taken to have shrunk as its square until that is
 * measured. Too narrow a tolerance costs evaluations, and too wide a one gives a wrong answer. */
static void follow(output_scales *self) {
  const constraint_list *limits = self->settings->constraints;
  const double *home = self->best.coordinates[NUMBERS];
  if (distance(self, self->place, home) < far_move * size_at(self, home))
    return;
  double shrinkage = fmin(size_at(self, home) / size_at(self, self->place), 1);
  memcpy(self->place, home, self->best.widths[NUMBERS] * sizeof *home);
  for (size_t i = 0; i < limits->output_count; i++) {
    double *kept = self->outputs + i * KEPT;
    if (!kept[CEILING])
      continue;
    kept[COUNT] = 0;
    kept[HAS_MOVED] = true;
    double least = least_size * least_size * least_size * kept[CEILING];
    constraints_set_scale(
        limits, i, fmax(limits->scales[i] * shrinkage * shrinkage, fmin(least, limits->scales[i])));
  }
}

/* How far the first point is from its limits is the first sign of their scales. At the origin,
 * which has no size to go by, it is an equality's limit in disguise: g(x) - c = 0 is g(x) = c. That
 * is unless it may be what round-off leaves of terms near 1. */
static void begin(output_scales *self) {
  const constraint_list *limits = self->settings->constraints;
  memcpy(self->place, self->best.coordinates[NUMBERS], self->best.widths[NUMBERS] * sizeof(double));
  for (const constraint *each = limits->items; each < limits->items + limits->count; each++) {
    double excess = constraint_excess(each, self->best.outputs);
    if (excess > limits->scales[each->output] && excess < INFINITY)
      constraints_set_scale(limits, each->output, excess);
    bool is_round_off = excess > DBL_EPSILON / 32 && excess < 32 * DBL_EPSILON;
    if (each->is_equality && !each->limit && excess > 0 && excess < INFINITY && !is_round_off &&
        !distance(self, NULL, self->place))
      self->outputs[each->output * KEPT + CEILING] = excess;
  }
}

static bool is_scored(const point_table *scored, size_t row) {
  return scored->fates[row] == POINT_NEW && isfinite(scored->losses[row]);
}

bool output_scales_take(output_scales *self, const point_table *scored, bool is_noisy) {
  const constraint_list *limits = self->settings->constraints;
  size_t bytes = limits->output_count * sizeof(double), leader = SIZE_MAX;
  double least = self->best.count ? point_standing(&self->best, 0) : INFINITY;
  for (size_t row = 0; row < scored->count; row++)
    if (is_scored(scored, row) && point_standing(scored, row) < least)
      least = point_standing(scored, leader = row);
  if (!(least < INFINITY))
    return false;
  double *before = memcpy(allocate(1, bytes), limits->scales, bytes);
  bool is_first = !self->best.count;
  if (is_first) {
    points_append(&self->best, scored, leader);
    begin(self);
  }
  /* The leader is compared with the old best, and the others with the new. */
  if (leader != SIZE_MAX) {
    compare(self, scored, leader, is_noisy);
    points_copy(&self->best, 0, scored, leader, COLUMNS);
  }
  if (!is_noisy)
    follow(self);
  for (size_t row = 0; row < smaller(scored->count, MOST_ROWS); row++)
    if (is_scored(scored, row))
      compare(self, scored, row, is_noisy);
  bool has_changed = memcmp(before, limits->scales, bytes) != 0;
  free(before);
  return has_changed;
}
