#include "optimise/scan/scan.h"

#include "base/normal.h"
#include "base/pcg.h"

#include <string.h>

/* The tries for each coordinate after which it gives up. Our own, tuned on BBOB. */
enum { TRIES = 30, TRIES_ONCE_IT_HAS_GAINED = 60, TRIES_TO_CHECK = 8 };
/* How far it looks over a plateau without two bounds, in first spreads: where the job gives no
 * scale, and where it does. On a log scale that is in e-folds. */
static const double furthest_if_open = 1e12, furthest = 1e3, furthest_in_logs = 10, widening = 10;

void scan_begin(scan *self, evaluator *known, restarts *plans, const distribution *placed) {
  *self = (scan){known, plans, placed, answer_record(&known->answer)};
}

/* A grid's number may be a count of steps, which must not be made huge. */
static double furthest_along(const search_space *space, size_t i) {
  const axis *along = &space->axes[i];
  double range = axis_range(along), part = space->is_open[i] ? furthest_if_open : furthest;
  return along->steps.step ? 0
         : range < 1e100   ? range / 3
         : along->is_log   ? furthest_in_logs
                           : part * space->first_spread[i];
}

/* The closing check's scan follows the answer. `home` is where that is. */
static double centre_along(const scan *self, const double *home, size_t i) {
  return self->plans->checks ? home[i] : self->placed->centre[NUMBERS][i];
}

static double spread_along(const scan *self, const double *home, size_t i) {
  const restarts *plans = self->plans;
  double wider =
      fmin(widening * plans->plateau.ties[i], furthest_along(&self->known->settings->space, i));
  return fmax(plans->checks ? restarts_check_spread(plans, i, home[i])
                            : self->placed->spread[NUMBERS][i],
              wider);
}

static void draw_one(const scan *self, const double *home, size_t i, pcg32 *stream, point_table *to,
                     size_t row) {
  const search_space *space = &self->known->settings->space;
  size_t choice = i - space->counts[NUMBERS];
  if (i < space->counts[NUMBERS])
    point_coordinates(to, NUMBERS, row)[i] =
        centre_along(self, home, i) + spread_along(self, home, i) * pcg_normal(stream);
  else
    point_coordinates(to, CHOICES, row)[choice] =
        (double)(pcg_next(stream) % space->choice_counts[choice]);
}

/* What is inactive at the answer has no value to keep, should a new choice bring it in. */
static void draw(const void *state, uint64_t key, point_rows rows) {
  const scan *self = state;
  const search_space *space = &self->known->settings->space;
  double *const *home = answer_locate(&self->known->answer);
  pcg32 stream = pcg_from_key(key);
  for (size_t row = rows.first; row < rows.first + rows.count; row++) {
    for (int f = 0; f < FACTORS; f++)
      memcpy(point_coordinates(rows.table, f, row), home[f], space->counts[f] * sizeof(double));
    size_t drawn = pcg_next(&stream) % space->dimension;
    rows.table->tickets[row] = (int64_t)drawn;
    draw_one(self, home[NUMBERS], drawn, &stream, rows.table, row);
    for (size_t i = 0; space->conditional && i < space->dimension; i++)
      if (!space_is_active(space, space_position(space, i), answer_values(&self->known->answer)))
        draw_one(self, home[NUMBERS], i, &stream, rows.table, row);
  }
}

static void propose(void *state, uint64_t key, size_t places, point_table *to) {
  scan *self = state;
  feasibility_draw(&self->known->feasibility, draw, self, key, points_add(to, places, FROM_SCAN));
}

static void take_sight(scan *self, const double *home, const point_table *points, size_t row) {
  plateau *seen = &self->plans->plateau;
  size_t i = (size_t)points->tickets[row];
  if (i >= self->known->settings->space.counts[NUMBERS])
    return;
  double distance = fabs(point_coordinates(points, NUMBERS, row)[i] - centre_along(self, home, i));
  if (point_standing(points, row) != self->record)
    seen->changes[i] = fmin(seen->changes[i], fmax(distance, seen->ties[i]));
  else if (isinf(seen->changes[i]))
    seen->ties[i] = fmax(seen->ties[i], distance);
}

/* Whether a number has shown no change yet, and can be drawn further. */
static bool is_still_blind(const scan *self, const double *home) {
  const search_space *space = &self->known->settings->space;
  for (size_t i = 0; i < space->counts[NUMBERS]; i++)
    if (isinf(self->plans->plateau.changes[i]) &&
        spread_along(self, home, i) < furthest_along(space, i))
      return true;
  return false;
}

static search_progress observe(void *state, point_rows scored) {
  scan *self = state;
  const search_settings *settings = self->known->settings;
  double record = answer_record(&self->known->answer);
  const double *home = answer_locate(&self->known->answer)[NUMBERS];
  for (size_t i = 0; i < scored.count; i++)
    take_sight(self, home, scored.table, scored.first + i);
  /* What a check gains is for the search that follows it. */
  self->fruitless =
      record < self->record && !self->plans->checks ? 0 : self->fruitless + (int64_t)scored.count;
  self->record = record;
  for (size_t i = 0; i < scored.count; i++)
    self->failures = isfinite(scored.table->losses[scored.first + i]) ? 0 : self->failures + 1;
  if (!counts_to_generation(&self->arrived, scored))
    return GOES_ON;
  int64_t tries = self->plans->checks                     ? TRIES_TO_CHECK
                  : record < self->plans->record_at_start ? TRIES_ONCE_IT_HAS_GAINED
                                                          : TRIES;
  bool has_tried = self->fruitless >= tries * (int64_t)settings->space.dimension;
  bool is_over = isnan(record) || (has_tried && !is_still_blind(self, home)) ||
                 self->failures >= MOST_ASTRAY * (int64_t)settings->samples;
  return is_over ? SEARCH_CONVERGED : GENERATION_ENDED;
}

static void bind(void *state, archive *store) {
  scan *self = state;
  ARCHIVE_MEMBERS(store, "cns/scan", MEMBER(self, record), MEMBER(self, fruitless),
                  MEMBER(self, failures), MEMBER(self, arrived));
}

const proposer scan_proposer = {propose, observe, bind};
