#include "optimise/report.h"

enum { BEST, BATCH, NON_FINITE, SAMPLES, ROLLOUTS, RESTARTS, SPREAD_MIN, SPREAD_MAX, COORDINATES };

static const char *const names[MAX_HISTORY_COLUMNS] = {
    "best",       "batch",      "non_finite", "samples",  "rollouts", "restarts",
    "spread_min", "spread_max", "mean_0",     "spread_0", "mean_1",   "spread_1",
    "mean_2",     "spread_2",   "mean_3",     "spread_3"};

static const char *const front_names[] = {"members", "non_finite"};

static size_t coordinates_shown(const search_settings *settings) {
  return smaller(settings->space.counts[NUMBERS], (MAX_HISTORY_COLUMNS - COORDINATES) / 2);
}

void report_declare(const search_settings *settings, algorithm_setup *setup) {
  size_t shown = coordinates_shown(settings);
  bool has_front = settings->system->objectives.count;
  setup->column_count = has_front ? COUNT_OF(front_names)
                        : shown   ? COORDINATES + 2 * shown
                                  : SPREAD_MIN;
  for (size_t i = 0; i < setup->column_count; i++)
    setup->columns[i] = (has_front ? front_names : names)[i];
}

void report_bind(report *self, archive *store) {
  ARCHIVE_MEMBERS(store, "cns/report", MEMBER(self, count), MEMBER(self, finite),
                  MEMBER(self, found_new), MEMBER(self, sum), MEMBER(self, best));
}

static void fill_distribution(const distribution *source, double *columns) {
  const search_space *space = &source->settings->space;
  const double *spread = source->spread[NUMBERS];
  double least = INFINITY, most = 0;
  for (size_t i = 0; i < space->counts[NUMBERS]; i++) {
    least = spread[i] < least ? spread[i] : least;
    most = spread[i] > most ? spread[i] : most;
  }
  columns[SPREAD_MIN] = least;
  columns[SPREAD_MAX] = most;
  for (size_t i = 0; i < coordinates_shown(source->settings); i++) {
    columns[COORDINATES + 2 * i] = axis_value(&space->axes[i], source->centre[NUMBERS][i]);
    columns[COORDINATES + 2 * i + 1] = spread[i];
  }
}

void report_take(report *self, const batch *done, const distribution *source, outcome *result) {
  const point_table *points = &done->points;
  report sum = *self;
  for (size_t row = 0; row < points->count; row++) {
    if (points->sources[row] == FROM_DUEL || points->sources[row] == FROM_REPEAT ||
        points->fates[row] == POINT_REJECTED)
      continue;
    double loss = points->losses[row];
    sum.count++;
    sum.found_new |= points->fates[row] == POINT_NEW;
    if (isfinite(loss)) {
      sum.best = !sum.finite++ || loss < sum.best ? loss : sum.best;
      sum.sum += loss;
    } else {
      result->non_finite += points->fates[row] == POINT_NEW;
    }
  }
  *self = sum;
  result->best = self->finite ? -simulator_sign(points->settings->system) * self->best : NAN;
  fill_distribution(source, result->columns);
}

void report_end(report *self, const batch *last, size_t samples, int64_t restarts,
                outcome *result) {
  double *columns = result->columns, sign = -simulator_sign(last->points.settings->system);
  result->generation = true;
  result->score = columns[BATCH] = self->finite ? sign * self->sum / (double)self->finite : NAN;
  columns[BEST] = result->best;
  columns[NON_FINITE] = (double)(self->count - self->finite);
  columns[SAMPLES] = (double)samples;
  columns[ROLLOUTS] = (double)last->rollouts;
  columns[RESTARTS] = (double)restarts;
  *self = (report){0};
}

void report_front(const shown_front *shown, outcome *result) {
  result->score = shown->recent_volume;
  result->columns[0] = (double)shown->all->members.count;
  result->columns[1] = result->columns[NON_FINITE];
}
