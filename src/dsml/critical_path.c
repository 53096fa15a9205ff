#include "dsml/critical_path.h"

#include "dsml/offspring.h"

typedef struct {
  double rows, columns, lead;
  double longest, futures; /* the time of a row's longest future, and of all of them */
} table_shape;

/* Each rank that has a part of a row repeats its lead. */
static double work_of(table_shape table, double ranks) {
  double leads = fmax(table.rows, fmin(table.rows * table.columns, ranks));
  return table.rows * table.futures + leads * table.lead;
}

static double least_time(table_shape table, double ranks) {
  return ceil(table.rows / ranks) * (table.lead + table.longest);
}

static void add_future(table_shape *table, const dsml_settings *settings, int64_t steps,
                       int64_t scores) {
  double time = (double)steps + settings->score_time * (double)scores;
  table->columns++;
  table->futures += time;
  table->longest = fmax(table->longest, time);
}

/* Even a round without work takes a moment. */
static int64_t path_of(double least, double work, double ranks) {
  return (int64_t)ceil(PATH_PER_STEP * fmax(least, work / ranks)) + 1;
}

int64_t round_path(const dsml_settings *settings, const trial_round *round) {
  double ranks = (double)settings->parallel, work = 0, least = 0;
  for (const trial *part = round->trials; part < round->trials + round->count; part++) {
    table_shape table = {(double)part->rows, .lead = (double)part->rule.lead_steps};
    for (size_t column = 0; column < part->columns; column++)
      add_future(&table, settings, part->lengths[column], trial_scores_in(part, column));
    work += work_of(table, ranks);
    least = fmax(least, least_time(table, ranks));
  }
  return path_of(least, work, ranks);
}

static table_shape shape_of(const dsml_settings *settings, timescales times, size_t mutants) {
  table_shape table = {(double)mutants, .lead = (double)times.mu};
  for (size_t j = 0, count = offspring_futures(settings, times); j < count; j++) {
    future_plan future = offspring_future(settings, times, j);
    add_future(&table, settings, future.steps, future.scores);
  }
  return table;
}

int64_t generation_path(const dsml_settings *settings, timescales times, size_t mutants) {
  table_shape table = shape_of(settings, times, mutants);
  double ranks = (double)settings->parallel;
  return path_of(least_time(table, ranks), work_of(table, ranks), ranks);
}

static double mutants_per_wave(const dsml_settings *settings, timescales times) {
  table_shape one = shape_of(settings, times, 1);
  return (double)settings->parallel * one.longest / one.futures;
}

size_t filling_mutants(const dsml_settings *settings, timescales times, int64_t waves) {
  return larger((size_t)((double)waves * mutants_per_wave(settings, times) + 1e-9), 2);
}

int64_t waves_for(const dsml_settings *settings, timescales times, size_t mutants) {
  return (int64_t)fmax(ceil((double)mutants / mutants_per_wave(settings, times) - 1e-9), 1);
}
