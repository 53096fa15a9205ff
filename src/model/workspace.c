#include "model/workspace.h"

#include <stdlib.h>
#include <string.h>

static const double *call_normals(dsml_call *call, size_t count) {
  workspace *self = (workspace *)call;
  call->drew = 1;
  return noise_normals(&self->noise, self->streams, count);
}

static const double *call_uniforms(dsml_call *call, size_t count) {
  workspace *self = (workspace *)call;
  call->drew = 1;
  return noise_uniforms(&self->noise, self->streams, count);
}

static const uint64_t *call_seeds(dsml_call *call) {
  workspace *self = (workspace *)call;
  call->drew = 1;
  return noise_seeds(&self->noise, self->streams);
}

static int call_fail(dsml_call *call, const char *format, ...) {
  workspace *self = (workspace *)call;
  va_list arguments;
  va_start(arguments, format);
  error_vset(self->failure, STATUS_FAILED, format, arguments);
  va_end(arguments);
  self->has_message = true;
  return DSML_FAILED;
}

static void add_output(workspace *self, size_t index, size_t lane, const char *name, double value) {
  size_t at = index * recorder_cells(self->record) + workspace_cell(self, lane);
  self->record->outputs[at] += value;
  self->record->reports[at]++;
  if (!(value >= 0 && value < INFINITY) && strcmp(name, COST_OUTPUT) == 0 &&
      simulator_reports_cost(self->system))
    call_fail(&self->call, "its output %s is %g, and must be finite and at least 0", name, value);
}

static bool keeps_outputs(const workspace *self) {
  return self->outputs == OUTPUTS_OF_SCORES && self->record && !self->has_message;
}

static bool has_few_outputs(workspace *self) {
  if (self->record->name_count > MOST_OUTPUTS)
    call_fail(&self->call,
              "it has more than the limit of %d outputs. An array of up to %d numbers counts as "
              "one, if they come in order from NAME[0]",
              MOST_OUTPUTS, MOST_RESIDUALS);
  return !self->has_message;
}

void workspace_output(workspace *self, size_t lane, const char *name, double value) {
  if (!keeps_outputs(self))
    return;
  size_t index = recorder_output(self->record, name);
  if (has_few_outputs(self))
    add_output(self, index, lane, name, value);
}

void workspace_array(workspace *self, size_t lane, const char *name, const double *values,
                     size_t count) {
  if (keeps_outputs(self) && count > MOST_RESIDUALS)
    call_fail(&self->call, "its output %s has %zu numbers, and may have %d", name, count,
              MOST_RESIDUALS);
  if (!keeps_outputs(self))
    return;
  size_t first = recorder_array(self->record, name, count);
  for (size_t i = 0; i < count && has_few_outputs(self); i++)
    add_output(self, first + i, lane, "", values[i]);
}

static void call_metric(dsml_call *call, const char *name, double value) {
  workspace *self = workspace_of(call);
  if (name && self->outputs == OUTPUTS_OF_REPORT) {
    size_t figure = recorder_figure(self->record, name);
    self->record->outputs[figure] = value;
  }
  if (!name || !keeps_outputs(self))
    return;
  size_t index = recorder_output(self->record, name);
  self->has_reported = true;
  if (has_few_outputs(self))
    add_output(self, index, self->record->turns[index]++ % call->lanes, name, value);
}

static void report_nans(workspace *self, size_t lane, const double *values, size_t count,
                        size_t stride) {
  static const char *const names[] = {NAN_OUTPUTS};
  double facts[NAN_FACTS] = {0};
  for (size_t i = 0; i < count; i++)
    if (isnan(values[i * stride])) {
      facts[NAN_FIRST] = facts[NAN_COUNT]++ > 0 ? facts[NAN_FIRST] : (double)i;
      facts[NAN_LAST] = (double)i;
    }
  for (int i = 0; i < NAN_FACTS && facts[NAN_COUNT] < (double)count; i++)
    workspace_output(self, lane, names[i], facts[i]);
}

double workspace_residuals(workspace *self, size_t lane, const double *values, size_t count,
                           size_t stride) {
  if (self->has_message)
    return NAN;
  if (!count || count > MOST_RESIDUALS)
    return call_fail(&self->call, "it has %zu residuals, and may have from 1 to %d", count,
                     MOST_RESIDUALS);
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += values[i * stride] * values[i * stride];
  if (isnan(sum))
    report_nans(self, lane, values, count, stride);
  if (!isfinite(sum) || self->outputs != OUTPUTS_OF_SCORES || !self->record)
    return sum;
  double *kept = recorder_residuals(self->record, workspace_cell(self, lane), count);
  if (!kept)
    call_fail(&self->call, RESIDUALS_DIFFER, count, self->record->found.residual_count);
  for (size_t i = 0; kept && i < count; i++)
    kept[i] = values[i * stride];
  return sum;
}

static void call_residuals(dsml_call *call, const double *values, size_t count) {
  for (size_t lane = 0; lane < call->lanes; lane++)
    call->score[lane] =
        workspace_residuals(workspace_of(call), lane, values + lane, count, call->stride);
}

/* A cost for only some of the lanes would depend on which trajectories share a call. */
static void check_reports(workspace *self) {
  const cell_details *found = &self->record->found;
  const double *costs =
      simulator_reports_cost(self->system) ? details_output(found, COST_OUTPUT) : NULL;
  size_t index = costs ? (size_t)(costs - found->outputs) / recorder_cells(self->record) : SIZE_MAX;
  if (costs && self->record->turns[index] % self->call.lanes && !self->has_message)
    call_fail(&self->call, "it must report its %s once for each lane, in their order", COST_OUTPUT);
  memset(self->record->turns, 0, found->output_count * sizeof(size_t));
  self->has_reported = false;
}

/* The spare block takes the noise's overrun, and keeps rows out of each other's cache sets. */
static size_t stride_of(const simulator *system) {
  return system->lanes ? round_up(system->lanes, DSML_LANE_BLOCK) + DSML_LANE_BLOCK : 1;
}

double workspace_bytes(const simulator *system) {
  return 2.0 * (double)stride_of(system) * (double)system->state_bytes +
         (double)system->scratch_bytes;
}

static lane_states lanes_create(const simulator *system, size_t stride) {
  lane_states states = {allocate_aligned(stride, system->state_bytes),
                        allocate(system->field_count, sizeof(void *))};
  for (size_t i = 0; i < system->field_count; i++)
    states.fields[i] = states.bytes + system->fields[i].offset * stride;
  return states;
}

workspace *workspace_create(const simulator *system) {
  workspace *self = allocate(1, sizeof *self);
  self->system = system;
  self->capacity = larger(system->lanes, 1);
  self->stride = stride_of(system);
  self->candidates = lanes_create(system, self->stride);
  self->borrowed.fields = allocate(system->field_count, sizeof(void *));
  noise_create(&self->noise, self->stride);
  self->scores = allocate_aligned(round_up(self->stride, DSML_LANE_BLOCK), sizeof(double));
  self->sums = allocate_aligned(round_up(self->stride, DSML_LANE_BLOCK), sizeof(double));
  self->call = (dsml_call){.size = sizeof(dsml_call),
                           .model = system->model,
                           .stride = self->stride,
                           .scratch = allocate_aligned(system->scratch_bytes, 1),
                           .normals = call_normals,
                           .uniforms = call_uniforms,
                           .seeds = call_seeds,
                           .fail = call_fail,
                           .metric = call_metric,
                           .residuals = call_residuals};
  return self;
}

void workspace_destroy(workspace *self) {
  if (!self)
    return;
  free(self->candidates.bytes);
  free(self->candidates.fields);
  free(self->futures.bytes);
  free(self->futures.fields);
  free(self->borrowed.fields);
  noise_destroy(&self->noise);
  free(self->scores);
  free(self->sums);
  free(self->call.scratch);
  free(self);
}

lane_states *workspace_futures(workspace *self) {
  if (!self->futures.bytes)
    self->futures = lanes_create(self->system, self->stride);
  return &self->futures;
}

lane_states *lanes_borrow(workspace *self, void *state) {
  self->borrowed.bytes = state;
  for (size_t i = 0; i < self->system->field_count; i++)
    self->borrowed.fields[i] = (char *)state + self->system->fields[i].offset;
  return &self->borrowed;
}

void workspace_begin(workspace *self, const lane_states *states, size_t streams, size_t group) {
  noise_restart(&self->noise, group);
  self->call.fields = states->fields;
  workspace_shrink(self, streams);
}

void workspace_shrink(workspace *self, size_t streams) {
  self->streams = streams;
  self->call.lanes = streams * self->noise.group;
}

static dsml_call *next_call(workspace *self, double *score, output_use outputs, error *err) {
  uint_fast64_t calls = atomic_load_explicit(&guard_callbacks, memory_order_relaxed);
  atomic_store_explicit(&guard_callbacks, calls + 1, memory_order_relaxed);
  self->call.score = score;
  self->outputs = outputs;
  self->failure = err;
  self->has_message = false;
  return &self->call;
}

static inline bool succeeded(workspace *self, int result, const char *callback, error *err) {
  if (self->has_reported)
    check_reports(self);
  if (result == DSML_OK && !self->has_message)
    return true;
  if (!self->has_message)
    error_set(err, STATUS_FAILED, "it returned %d and gave no reason", result);
  error_prefix(err, "%s failed in %s", self->system->table.name, callback);
  return false;
}

DSML_SIMD static void add_scores(double *restrict sums, const double *restrict scores,
                                 size_t lanes) {
  for (size_t block = 0; block < lanes; block += DSML_LANE_BLOCK)
    for (size_t l = 0; l < DSML_LANE_BLOCK; l++)
      sums[block + l] += scores[block + l];
}

bool workspace_score(workspace *self, error *err) {
  if (!succeeded(self,
                 self->system->table.score(next_call(self, self->scores, OUTPUTS_OF_SCORES, err)),
                 "score", err))
    return false;
  if (self->call.lanes == 1)
    self->sums[0] += self->scores[0];
  else
    add_scores(self->sums, self->scores, self->call.lanes);
  return true;
}

/* Only a plug-in has a function of that name. */
static const char *advance_name(const workspace *self, bool scored) {
  return !self->system->bridge ? "advance" : scored ? "step or score" : "step";
}

bool workspace_advance(workspace *self, int64_t steps, bool scored, error *err) {
  const dsml_system *table = &self->system->table;
  if (table->advance) {
    for (int64_t most = self->system->max_steps; steps > 0; steps -= most) {
      dsml_call *call = next_call(self, scored ? self->sums : NULL,
                                  scored ? OUTPUTS_OF_SCORES : OUTPUTS_IGNORED, err);
      if (!succeeded(self, table->advance(call, steps < most ? steps : most),
                     advance_name(self, scored), err))
        return false;
    }
    return true;
  }
  for (; steps > 0; steps--)
    if (!succeeded(self, table->step(next_call(self, self->scores, OUTPUTS_IGNORED, err)), "step",
                   err) ||
        (scored && !workspace_score(self, err)))
      return false;
  return true;
}

bool workspace_advance_on(workspace *self, size_t first, const double *normals, int64_t steps,
                          error *err) {
  dsml_call *call = next_call(self, self->sums + first, OUTPUTS_OF_SCORES, err);
  for (size_t i = 0; i < self->system->field_count; i++)
    self->borrowed.fields[i] =
        (char *)self->futures.fields[i] + first * type_size(self->system->fields[i].type);
  call->fields = self->borrowed.fields;
  call->shared_normals = normals;
  call->drew = 0;
  int result = self->system->table.advance(call, steps);
  if (call->drew && !self->has_message)
    call_fail(call, "it sets step_normals, and so may not draw while it has shared_normals");
  call->shared_normals = NULL;
  call->drew = 1;
  return succeeded(self, result, "advance", err);
}

bool workspace_hold(workspace *self, bool holding, error *err) {
  int result =
      self->system->bridge->hold(next_call(self, self->sums, OUTPUTS_OF_SCORES, err), holding);
  return succeeded(self, result, advance_name(self, true), err);
}

bool workspace_transfer(workspace *self, state_transfer *move, const char *what, const char *path,
                        error *err) {
  return succeeded(self, move(next_call(self, self->scores, OUTPUTS_IGNORED, err), path), what,
                   err);
}

bool simulator_call(const simulator *system, int (*callback)(dsml_call *), call_kind kind,
                    const char *name, uint64_t key, const void *state, error *err) {
  workspace *self = system->workspace;
  lanes_fill(self, &self->candidates, 1, state);
  self->noise.keys[0] = key;
  workspace_begin(self, &self->candidates, 1, 1);
  int result;
  GUARDED(kind, system->hang_limit,
          result = callback(next_call(
              self, self->scores, kind == CALL_REPORT ? OUTPUTS_OF_REPORT : OUTPUTS_IGNORED, err)));
  return succeeded(self, result, name, err);
}

bool simulator_init(const simulator *self, uint64_t key, void *state, error *err) {
  if (!self->table.init)
    return true;
  if (!simulator_call(self, self->table.init, CALL_INIT, "init", key, state, err))
    return false;
  lanes_extract(self->workspace, &self->workspace->candidates, 1, state);
  return true;
}

bool simulator_feasible(const simulator *self, const void *state, bool *feasible, error *err) {
  if (self->table.feasible &&
      !simulator_call(self, self->table.feasible, CALL_FEASIBLE, "feasible", 0, state, err))
    return false;
  *feasible = !self->table.feasible || self->workspace->scores[0] > 0;
  return true;
}

bool simulator_consult(const simulator *self, call_kind kind, const void *state, const void *rows,
                       size_t count, double *said, error *err) {
  workspace *space = self->workspace;
  bool is_prior = kind == CALL_LOG_PRIOR;
  int (*callback)(dsml_call *) = is_prior ? self->table.log_prior : self->table.feasible;
  size_t bytes = self->fields->bytes;
  for (size_t first = 0; first < count; first += space->capacity) {
    size_t lanes = smaller(space->capacity, count - first);
    lanes_fill(space, &space->candidates, lanes, state);
    lanes_set_field(space, &space->candidates, lanes, 0, (const char *)rows + first * bytes, bytes);
    memset(space->noise.keys, 0, lanes * sizeof *space->noise.keys);
    workspace_begin(space, &space->candidates, lanes, 1);
    int result;
    GUARDED(kind, self->hang_limit,
            result = callback(next_call(space, space->scores, OUTPUTS_IGNORED, err)));
    if (!succeeded(space, result, is_prior ? "log_prior" : "feasible", err))
      return false;
    memcpy(said + first, space->scores, lanes * sizeof *said);
  }
  return true;
}
