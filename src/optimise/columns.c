#include "optimise/columns.h"

enum { BEST, BATCH, NON_FINITE, SAMPLES, ROLLOUTS, RESTARTS, SPREAD_MIN, SPREAD_MAX, COORDINATES };

static const char *const names[MAX_HISTORY_COLUMNS] = {
    "best",       "batch",      "non_finite", "samples",  "rollouts", "restarts",
    "spread_min", "spread_max", "mean_0",     "spread_0", "mean_1",   "spread_1",
    "mean_2",     "spread_2",   "mean_3",     "spread_3"};

static size_t coordinates_shown(const cns_settings *settings) {
  return smaller(settings->space.counts[NUMBERS], 4);
}

void columns_declare(const cns_settings *settings, algorithm_setup *setup) {
  size_t shown = coordinates_shown(settings);
  setup->column_count = shown ? COORDINATES + 2 * shown : SPREAD_MIN;
  for (size_t i = 0; i < setup->column_count; i++)
    setup->columns[i] = names[i];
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

void columns_fill(const population *scored, const distribution *source, int64_t restarts,
                  outcome *result) {
  double best = INFINITY, sum = 0, sign = -simulator_sign(scored->settings->system);
  size_t finite = 0;
  for (size_t row = 0; row < scored->listed_count; row++) {
    double loss = scored->losses[scored->listed[row]];
    best = loss < best ? loss : best;
    sum += isfinite(loss) ? loss : 0;
    finite += isfinite(loss) != 0;
  }
  double *columns = result->columns;
  result->generation = true;
  result->best = columns[BEST] = finite ? sign * best : NAN;
  result->score = columns[BATCH] = finite ? sign * sum / (double)finite : NAN;
  result->non_finite = (int64_t)(scored->listed_count - finite);
  columns[NON_FINITE] = (double)result->non_finite;
  columns[SAMPLES] = (double)scored->count;
  columns[ROLLOUTS] = (double)scored->trial.columns;
  columns[RESTARTS] = (double)restarts;
  fill_distribution(source, columns);
}
