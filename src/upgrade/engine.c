/* The journal may be ahead of its checkpoint. Most algorithms ask for the same rounds as before,
 * and recall them. The optimiser does not, and by arrival it could not follow the old order, so the
 * run skips those rounds and their evaluations are handed to the optimiser's rule. */
#include "format/folder.h"
#include "model/record.h"
#include "space/constraints.h"
#include "upgrade/rules.h"

typedef struct {
  old_run *old;
  bool by_arrival;
  int64_t saved_round, saved_generation, last_round;
  size_t dimension, output_count, count;
  const char *const *output_names;
  byte_writer points, scores, outputs, drew;
  double score_count, non_finite, reported_scores, reported_cost;
} work_ahead;

/* The checkpoint's own round number is also on the scores that measured its answer. */
static bool is_ahead(const work_ahead *self, const record_heading *heading) {
  return heading->round > self->saved_round ||
         (heading->round == self->saved_round && !self->by_arrival &&
          heading->generation > self->saved_generation);
}

static void take_cell(work_ahead *self, const record *found, size_t row, size_t column) {
  const cell_details *details = &found->results.details;
  size_t cell = column * details->stride + row;
  double score = found->results.sums[cell] / found->scores[column];
  bytes_append(&self->points, found->points + row * self->dimension,
               self->dimension * sizeof(double));
  bytes_append(&self->scores, &score, sizeof score);
  bytes_append(&self->drew, &(int64_t){details->drew}, sizeof(int64_t));
  for (size_t i = 0; i < self->output_count; i++) {
    const double *values = details_output(details, self->output_names[i]);
    bytes_append(&self->outputs, &(double){values ? values[cell] : NAN}, sizeof(double));
  }
  const double *costs = details_output(details, COST_OUTPUT);
  if (costs && !isnan(costs[cell])) {
    self->reported_scores += found->scores[column];
    self->reported_cost += costs[cell];
  }
  self->score_count += found->scores[column];
  self->non_finite += !isfinite(score);
  self->count++;
}

static void take_records(work_ahead *self, byte_reader records) {
  for (record found; record_next(&records, &found);) {
    const record_heading *heading = found.heading;
    if (!is_ahead(self, heading))
      continue;
    self->last_round = heading->round > self->last_round ? heading->round : self->last_round;
    /* A record that is not listed has no point, and so is of no use. */
    if (!heading->listed || heading->dimension != self->dimension)
      continue;
    for (size_t row = 0; row < found.results.details.rows; row++)
      for (size_t column = 0; column < found.results.details.columns; column++)
        take_cell(self, &found, row, column);
  }
}

static bool take_journal(work_ahead *self, const char *run_folder, error *err) {
  char *folder = path_join(run_folder, JOURNAL_FOLDER);
  int64_t *numbers;
  size_t count, size;
  bool ok = folder_numbers(folder, JOURNAL_ENDING, &numbers, &count, err);
  for (size_t i = 0; ok && i < count; i++) {
    char *path = path_numbered(folder, numbers[i], JOURNAL_ENDING);
    char *bytes = file_read(path, PTRDIFF_MAX, &size, err);
    if ((ok = bytes))
      take_records(self, (byte_reader){bytes, size});
    free(bytes);
    free(path);
  }
  free(numbers);
  free(folder);
  return ok;
}

static void add_to(old_run *old, const char *name, dsml_type type, double more) {
  old_set_number(old, name, type, old_number(old, name, 0) + more);
}

static void count_cost(const work_ahead *self) {
  old_run *old = self->old;
  double steps = old_key(old, "cns.steps") ? old_key(old, "cns.steps")->real : 0;
  add_to(old, "progress/cost", DSML_I64, self->score_count + steps * (double)self->count);
  add_to(old, "progress/non_finite", DSML_I64, self->non_finite);
  if (!self->reported_scores)
    return;
  add_to(old, "progress/reported/scores", DSML_I64, self->reported_scores);
  add_to(old, "progress/reported/cost", DSML_F64, self->reported_cost);
  /* With the first reported cost, the history's costs become reals. */
  size_t rows;
  const int64_t *whole = old_values(old, "history/cost", DSML_I64, &rows);
  if (!whole)
    return;
  old_rename(old, "history/cost", "whole_costs");
  double *real = old_set(old, "history/cost", DSML_F64, 1, &rows);
  for (size_t row = 0; row < rows; row++)
    real[row] = (double)whole[row];
}

/* Takes over the values. */
static void hand_over(const work_ahead *self, const char *name, dsml_type type, int rank,
                      size_t width, byte_writer values) {
  void *data =
      self->count ? old_set(self->old, name, type, rank, (size_t[]){self->count, width}) : NULL;
  if (data && values.size)
    memcpy(data, values.data, values.size);
  free(values.data);
}

bool upgrade_engine(old_run *old, const char *run_folder, error *err) {
  if (!old_key(old, "cns"))
    return true;
  const array *point = old_point(old);
  work_ahead ahead = {old,
                      old_key_is(old, "cns.order", "arrival"),
                      (int64_t)old_number(old, "progress/rounds", 0),
                      (int64_t)old_number(old, "progress/generations", 0),
                      -1,
                      point ? shape_count(point->rank, point->shape) : 0};
  options job;
  options_create(&job, &old->job, "", "");
  ahead.output_names = options_children(&job, "constraints", &ahead.output_count);
  /* A saved search has its journal within it. */
  byte_reader told;
  told.next = old_values(old, "library/told", DSML_U8, &told.left);
  take_records(&ahead, told);
  bool ok = !run_folder || take_journal(&ahead, run_folder, err);
  options_destroy(&job);

  /* An arrival's number counts itself, and a round's only those before it. */
  if (ahead.by_arrival ? ahead.last_round >= 0 : ahead.count > 0)
    old_set_number(old, "progress/rounds", DSML_I64,
                   (double)(ahead.last_round + !ahead.by_arrival));
  count_cost(&ahead);
  hand_over(&ahead, AHEAD_POINTS, DSML_F64, 2, ahead.dimension, ahead.points);
  hand_over(&ahead, AHEAD_SCORES, DSML_F64, 1, 0, ahead.scores);
  hand_over(&ahead, AHEAD_OUTPUTS, DSML_F64, 2, ahead.output_count, ahead.outputs);
  hand_over(&ahead, AHEAD_DREW, DSML_I64, 1, 0, ahead.drew);
  return ok;
}
