#include "model/trial.h"

#include "base/clock.h"
#include "base/pcg.h"
#include "model/lineage.h"
#include "model/opaque.h"
#include "model/shared_futures.h"
#include "model/workspace.h"

#include <float.h>
#include <string.h>

enum { PURPOSE_LEAD, PURPOSE_FUTURE };

static bool looks_single(double value) {
  return fabs(value) < FLT_MAX && (float)value == value && value != floor(value);
}

bool scores_agree(double a, double b) {
  double precision = looks_single(a) && looks_single(b) ? 8 * FLT_EPSILON : 1e-11;
  return a == b || fabs(a - b) <= precision * fmin(fabs(a), fabs(b));
}

int64_t trial_cost(const trial *self) {
  int64_t row_cost = self->rule.lead_steps;
  for (size_t column = 0; column < self->columns; column++)
    row_cost += trial_cell_cost(self, column);
  return row_cost * (int64_t)self->rows;
}

int64_t round_cost(const trial_round *round) {
  int64_t cost = 0;
  for (size_t i = 0; i < round->count; i++)
    cost += trial_cost(&round->trials[i]);
  return cost;
}

size_t trial_start_bytes(const trial *self, const simulator *system) {
  int64_t own = self->rule.row_field;
  return (own == ROW_WHOLE_STATE ? 0 : own == ROW_OF_CLOUD ? 2 : 1) * system->state_bytes;
}

const void *trial_row_field(const trial *self, const simulator *system, size_t row, int index) {
  const char *own = self->row_values
                        ? (const char *)self->row_values + row * trial_row_bytes(self, system)
                        : NULL;
  if (self->rule.row_field == index)
    return own;
  return (self->rule.row_field == ROW_WHOLE_STATE ? own : (const char *)self->start) +
         system->fields[index].offset;
}

void trial_copy_field(const trial *self, const simulator *system, size_t row, int index, void *to) {
  const cloud_sample *samples = self->row_values;
  if (self->rule.row_field == ROW_OF_CLOUD && samples[row].field == index)
    cloud_draw(&samples[row], system, self->start, to, 1);
  else
    memcpy(to, trial_row_field(self, system, row, index), system->fields[index].bytes);
}

/* One key per row: the children of `parent`. Writes on to the end of a block. */
DSML_SIMD static void row_keys(const trial *self, uint64_t parent, uint64_t *restrict keys) {
  uint64_t first = (uint64_t)self->rule.first_row;
  size_t rows = self->rows;
  if (self->row_ids || rows == 1) {
    for (size_t row = 0; row < rows; row++)
      keys[row] = key_child(parent, self->row_ids ? (uint64_t)self->row_ids[row] : first);
    return;
  }
  for (size_t block = 0; block < rows; block += DSML_LANE_BLOCK)
    for (size_t row = 0; row < DSML_LANE_BLOCK; row++)
      keys[block + row] = key_child(parent, first + block + row);
}

static const void *row_origin(const trial *self, const simulator *system, size_t row) {
  return self->rule.row_field == ROW_WHOLE_STATE
             ? (const char *)self->row_values + row * system->state_bytes
             : self->start;
}

/* The lead's keys are still in the workspace. */
static bool complete_candidates(const trial *self, workspace *space, error *err) {
  const simulator *system = space->system;
  for (size_t row = 0; row < self->rows; row++)
    lineage_extend(system, row_origin(self, system, row), space->noise.keys[row],
                   self->rule.lead_steps, (char *)self->candidates + row * system->state_bytes);
  return !system->opaque || opaque_store(space, self->candidates, err);
}

static void draw_rows(const trial *self, const workspace *space, lane_states *to) {
  const cloud_sample *samples = self->row_values;
  const field *part = &space->system->fields[samples->field];
  for (size_t row = 0; row < self->rows; row++)
    cloud_draw(&samples[row], space->system, self->start,
               (char *)to->fields[samples->field] + row * type_size(part->type), space->stride);
}

static bool make_candidates(const trial *self, workspace *space, error *err) {
  const simulator *system = space->system;
  if (system->bridge && system->bridge->reads_no_state && !self->candidates)
    return true;
  /* A winner that is made again has no futures, and saves a copy by being made in its place. */
  bool in_place = space->stride == 1 && self->candidates && !self->columns &&
                  (uintptr_t)self->candidates % 64 == 0;
  lane_states *states = in_place ? lanes_borrow(space, self->candidates) : &space->candidates;
  int64_t own = self->rule.row_field;
  if (own == ROW_WHOLE_STATE)
    for (size_t f = 0; f < system->lane_fields; f++)
      lanes_set_field(space, states, self->rows, f,
                      (const char *)self->row_values + system->fields[f].offset,
                      system->state_bytes);
  else if (own == ROW_NO_VALUES || system->field_count > 1)
    lanes_fill(space, states, self->rows, self->start);
  if (own >= 0)
    lanes_set_field(space, states, self->rows, (size_t)own, self->row_values,
                    system->fields[own].bytes);
  if (own == ROW_OF_CLOUD)
    draw_rows(self, space, states);
  if (system->opaque && !opaque_load(space, row_origin(self, system, 0), err))
    return false;

  if (self->rule.lead_steps || self->candidates)
    row_keys(self, key_child(self->rule.key, PURPOSE_LEAD), space->noise.keys);
  if (self->rule.lead_steps) {
    if (system->lineage.has_parameters)
      lineage_impose(system, states->fields, space->stride, self->rows);
    workspace_begin(space, states, self->rows, 1);
    if (!workspace_advance(space, self->rule.lead_steps, false, err))
      return false;
    /* A step may have changed such a field, which is to hold what is recorded. */
    if (system->lineage.has_parameters)
      lineage_impose(system, states->fields, space->stride, self->rows);
  }
  if (!self->candidates)
    return true;
  if (!in_place)
    lanes_extract(space, states, self->rows, self->candidates);
  return !simulator_has_lineage(system) || complete_candidates(self, space, err);
}

static void keep_sums(const trial *self, const workspace *space, size_t first, size_t offset) {
  memcpy(self->sums + (first + offset) * self->sums_stride, space->sums + offset * self->rows,
         self->rows * sizeof(double));
}

/* Futures lie longest first, so those still running are always the first lanes. */
static bool run_scoring_each_step(const trial *self, workspace *space, size_t first, size_t live,
                                  error *err) {
  size_t streams_per_column = self->rule.shared_noise ? 1 : self->rows;
  for (int64_t time = 0; live; live--) {
    int64_t end = self->lengths[first + live - 1];
    if (end > time) {
      workspace_shrink(space, live * streams_per_column);
      if (!workspace_advance(space, end - time, true, err))
        return false;
      time = end;
    }
    keep_sums(self, space, first, live - 1);
  }
  return true;
}

static bool run_held(const trial *self, workspace *space, size_t first, size_t count, error *err) {
  if (!workspace_hold(space, true, err) || !run_scoring_each_step(self, space, first, count, err) ||
      !workspace_hold(space, false, err))
    return false;
  for (size_t offset = 0; offset < count; offset++)
    keep_sums(self, space, first, offset);
  return true;
}

static bool run_scoring_evenly(const trial *self, workspace *space, size_t first, size_t count,
                               error *err) {
  int64_t length = self->lengths[first], scores = self->rule.scores, owed = 0;
  for (int64_t i = 0; i < scores; i++) {
    owed += length;
    if (length && !workspace_advance(space, owed / scores, false, err))
      return false;
    owed %= scores;
    if (!workspace_score(space, err))
      return false;
  }
  for (size_t offset = 0; offset < count; offset++)
    keep_sums(self, space, first, offset);
  return true;
}

static bool run_futures(const trial *self, workspace *space, size_t first, size_t count,
                        error *err) {
  /* A lone future needs no clone if it takes no step, or if it is the last. */
  const lane_states *states = &space->candidates;
  if (count > 1 || (self->lengths[first] && first + 1 < self->columns)) {
    lanes_repeat(space, states, self->rows, count, workspace_futures(space));
    states = &space->futures;
  }
  bool shared = self->rule.shared_noise;
  uint64_t futures = key_child(self->rule.key, PURPOSE_FUTURE), *keys = space->noise.keys;
  for (size_t offset = 0; offset < count; offset++) {
    uint64_t key = key_child(futures, (uint64_t)self->rule.first_column + first + offset);
    if (shared)
      keys[offset] = key;
    else
      row_keys(self, key, keys + offset * self->rows);
  }
  workspace_begin(space, states, shared ? count : count * self->rows, shared ? self->rows : 1);
  memset(space->sums, 0, count * self->rows * sizeof(double));
  const bridge *way = space->system->bridge;
  if (way && way->hold && !self->rule.scores)
    return run_held(self, space, first, count, err);
  return self->rule.scores ? run_scoring_evenly(self, space, first, count, err)
                           : run_scoring_each_step(self, space, first, count, err);
}

/* The lanes of one call share its time, unless the system has timed each. */
static bool run_timed(const trial *self, workspace *space, size_t first, size_t count, error *err) {
  double began = clock_now();
  space->timed_lanes = 0;
  if (!run_futures(self, space, first, count, err))
    return false;
  size_t lanes = count * self->rows;
  double each = space->timed_lanes ? 0 : (clock_now() - began) / (double)lanes;
  for (size_t lane = 0; !space->timed_lanes && lane < lanes; lane++)
    space->record->seconds[workspace_cell(space, lane)] = each;
  return true;
}

static bool run_shared(const trial *self, workspace *space, error *err) {
  shared_futures all = {key_child(self->rule.key, PURPOSE_FUTURE),
                        (uint64_t)self->rule.first_column,
                        self->rows,
                        self->columns,
                        self->lengths,
                        self->sums,
                        self->sums_stride};
  return shared_futures_run(&all, space, err);
}

/* The first future takes the live state, and the others a copy of it as it was. */
static bool ready_opaque(const trial *self, workspace *space, size_t column, error *err) {
  if (!self->rule.lead_steps)
    return !column || opaque_load(space, row_origin(self, space->system, 0), err);
  return column ? opaque_load(space, NULL, err)
                : self->columns == 1 || opaque_store(space, NULL, err);
}

/* For rows that fit in the lanes, and begin at `row` of the recorder's. */
static bool run_rows(const trial *self, workspace *space, size_t row, error *err) {
  if (!make_candidates(self, space, err))
    return false;
  recorder *record = space->record;
  space->call.drew = 0;
  space->rows = self->rows;
  size_t at_once = self->columns > 1 ? space->capacity / self->rows : 1;
  bool is_shared = trial_lists_noise(self, space->system);
  space->first_cell = row;
  if (is_shared && !run_shared(self, space, err))
    return false;
  for (size_t first = 0; !is_shared && first < self->columns; first += at_once) {
    space->first_cell = first * record->found.stride + row;
    if (space->system->opaque && !ready_opaque(self, space, first, err))
      return false;
    if (!(record->wanted.timed ? run_timed : run_futures)(
            self, space, first, smaller(at_once, self->columns - first), err))
      return false;
  }
  record->found.drew |= space->call.drew != 0;
  return true;
}

/* An untimed trial goes by the guard's ticks, which cost nothing. */
static double rough_time(const recorder *record) {
  return record->wanted.timed ? clock_now() : GUARD_TICK * (double)guard_ticks();
}

static bool run_slice(const trial *self, workspace *space, error *err) {
  recorder *record = space->record;
  double slice = record->wanted.slice, began = slice ? rough_time(record) : 0;
  bool one_score_each = self->columns == 1 && self->rule.scores == 1 && !self->lengths[0];
  space->slice = one_score_each && slice ? slice : INFINITY;
  space->timed_lanes = 0;
  if (self->rows <= space->capacity) {
    bool ok = !self->rows || run_rows(self, space, 0, err);
    record->found.rows = one_score_each && space->timed_lanes ? space->timed_lanes : self->rows;
    return ok;
  }
  for (size_t row = 0; row < record->found.rows;) {
    rectangle rows = {row, smaller(space->capacity, self->rows - row), 0, self->columns};
    trial part = trial_part(self, space->system, rows);
    if (!run_rows(&part, space, row, err))
      return false;
    row += one_score_each && space->timed_lanes ? space->timed_lanes : rows.rows;
    if (slice && rough_time(record) - began > slice + (record->wanted.timed ? 0 : GUARD_TICK))
      record->found.rows = row;
  }
  return true;
}

/* The score stands in for an objective of its own name, and an objective that is not finite fails
 * its cell. */
static void settle_objectives(const trial *self, const simulator *system, recorder *record) {
  const char *score_name = system->sense == DSML_LOSS ? "loss" : "reward";
  size_t cells = recorder_cells(record);
  for (size_t i = 0; i < system->objectives.count; i++) {
    const char *name = system->objectives.names[i];
    bool is_score = strcmp(name, score_name) == 0;
    size_t index = is_score ? recorder_output(record, name)
                            : output_names_find(record->names, record->found.names_size, name);
    for (size_t cell = 0; index != SIZE_MAX && cell < cells; cell++) {
      size_t column = cell / self->rows, row = cell % self->rows, at = index * cells + cell;
      double *sum = &self->sums[column * self->sums_stride + row];
      if (row >= record->found.rows)
        continue;
      if (is_score && !record->reports[at]) {
        record->outputs[at] = *sum;
        record->reports[at] = (double)trial_scores_in(self, column);
      }
      if (record->reports[at] && !isfinite(record->outputs[at]))
        *sum = NAN;
    }
  }
}

/* A score that reported no cost has one of 1. */
static void average_outputs(const trial *self, const simulator *system, recorder *record) {
  const double *costs =
      simulator_reports_cost(system) ? details_output(&record->found, COST_OUTPUT) : NULL;
  size_t cells = recorder_cells(record);
  output_name own = {0};
  for (size_t output = 0; output < record->found.output_count; output++) {
    if (output == own.first + own.length)
      details_next(&record->found, &own);
    bool is_sum = system->totals && totals_index(own.name) != SIZE_MAX;
    double *values = record->outputs + output * cells;
    const double *reports = record->reports + output * cells;
    for (size_t cell = 0; cell < cells; cell++)
      if (!reports[cell])
        values[cell] = NAN;
      else if (costs && values == costs)
        values[cell] += fmax((double)trial_scores_in(self, cell / self->rows) - reports[cell], 0);
      else if (!is_sum)
        values[cell] /= reports[cell];
  }
}

bool trial_record(trial *self, const simulator *system, recorder *record, error *err) {
  workspace *space = system->workspace;
  recorder_begin(space->record = record, self->rows, self->columns);
  space->may_fail = self->rule.may_fail;
  bool ok;
  GUARDED(CALL_TRIAL, system->hang_limit, ok = run_slice(self, space, err));
  space->may_fail = false;
  space->record = NULL;
  if (ok && system->objectives.count && recorder_cells(record))
    settle_objectives(self, system, record);
  if (record->found.output_count)
    average_outputs(self, system, record);
  return ok;
}

bool trial_run(trial *self, const simulator *system, error *err) {
  recorder unused = {0};
  bool ok = trial_record(self, system, &unused, err);
  self->drew = unused.found.drew;
  recorder_destroy(&unused);
  return ok;
}

bool state_report(const simulator *system, uint64_t key, const void *state, recorder *figures,
                  error *err) {
  recorder_begin(figures, 1, 1);
  bool ok = true;
  if (!system->table.report)
    return ok;
  if (system->opaque)
    GUARDED(CALL_REPORT, system->hang_limit, ok = opaque_load(system->workspace, state, err));
  system->workspace->record = figures;
  ok = ok && simulator_call(system, system->table.report, CALL_REPORT, "report", key, state, err);
  system->workspace->record = NULL;
  return ok;
}
