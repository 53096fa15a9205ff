#include "check/rollouts.h"

#include "base/clock.h"
#include "base/pcg.h"
#include "model/lineage.h"
#include "model/opaque.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* With lanes, enough to cross the edge of a block. */
enum { PLAIN_ROWS = 6, LANE_ROWS = DSML_LANE_BLOCK + 3, CLONES = 4 };
enum { LITTER = 0x40 }; /* bytes that make a double of about 32, and a float of about 3 */

/* A thousand times the precision of a float, which leaves a few steps room to amplify it. */
static const double most_rounding = 1e-4;

static size_t state_bytes(const rollouts *self) {
  return self->job->system->state_bytes;
}

static void count_work(rollouts *self, const trial *whole) {
  double scores = 0;
  for (size_t column = 0; column < whole->columns; column++)
    scores += (double)whole->rows * (double)trial_scores_in(whole, column);
  self->round_scores += scores;
  self->round_steps += (double)trial_cost(whole) - scores;
}

static bool take_candidates(rollouts *self, const trial_round *round, error *err) {
  const simulator *system = self->job->system;
  size_t bytes = state_bytes(self), taken = 0;
  for (size_t i = 0; i < round->count; i++) {
    count_work(self, &round->trials[i]);
    self->shared_noise |= trial_lists_noise(&round->trials[i], system);
    rectangle rows = {0, smaller(round->trials[i].rows, self->rows - taken), 0, 0};
    trial part = trial_part(&round->trials[i], system, rows);
    part.candidates = self->starts + taken * bytes;
    part.rule.lead_steps = part.rule.lead_steps < self->steps ? part.rule.lead_steps : self->steps;
    if (!trial_run(&part, system, err))
      return false;
    taken += part.rows;
  }
  for (size_t row = taken; row < self->rows; row++)
    memcpy(self->starts + row * bytes,
           taken ? self->starts + row % taken * bytes : self->job->start, bytes);
  return true;
}

bool rollouts_create(rollouts *self, job *source, const trial_round *round, size_t most_rows,
                     int64_t steps, error *err) {
  const simulator *system = source->system;
  *self = (rollouts){.job = source,
                     .rows = smaller(system->batch > 1 ? LANE_ROWS : PLAIN_ROWS, most_rows),
                     .steps = system->table.step ? steps : 0,
                     .may_fail = true};
  memory_budget spare = source->memory;
  if (!memory_claim(&spare, 3.0 * (double)self->rows * (double)state_bytes(self),
                    "check a smaller version of the system", err))
    return false;
  self->starts = allocate_aligned(self->rows, state_bytes(self));
  return take_candidates(self, round, err);
}

void rollouts_destroy(rollouts *self) {
  free(self->starts);
}

static size_t output_count(const rollouts *self) {
  return self->job->constraints.output_count;
}

static bool run_rows(const rollouts *self, const trial *all, size_t first, size_t rows,
                     double *outputs, error *err) {
  trial part = trial_part(all, self->job->system, (rectangle){first, rows, 0, 1});
  recorder record = {0};
  bool ok = trial_record(&part, self->job->system, &record, err);
  for (size_t i = 0; ok && i < output_count(self); i++) {
    const double *found = details_output(&record.found, self->job->constraints.outputs[i]);
    for (size_t row = 0; row < rows; row++)
      outputs[(first + row) * output_count(self) + i] = found ? found[row] : NAN;
  }
  recorder_destroy(&record);
  return ok;
}

bool rollouts_run(const rollouts *self, rollouts_order order, rollouts_result *result, error *err) {
  const simulator *system = self->job->system;
  *result = (rollouts_result){allocate_aligned(self->rows, state_bytes(self)),
                              allocate(self->rows, sizeof(double)),
                              allocate(self->rows * output_count(self), sizeof(double))};
  trial all = {.rule = {.key = key_child(self->job->key, KEY_CHECKS),
                        .lead_steps = self->steps,
                        .scores = !self->steps,
                        .shared_noise = self->shared_noise,
                        .may_fail = self->may_fail,
                        .row_field = ROW_WHOLE_STATE},
               .rows = self->rows,
               .columns = 1,
               .row_values = self->starts,
               .lengths = &self->steps,
               .sums = result->sums,
               .sums_stride = self->rows,
               .candidates = result->states};
  if (order == TOGETHER)
    return run_rows(self, &all, 0, self->rows, result->outputs, err);
  for (size_t i = 0; i < self->rows; i++) {
    /* What an earlier call left in the scratch memory must not matter. */
    memset(system->workspace->call.scratch, order == BACKWARDS ? LITTER : 0, system->scratch_bytes);
    if (!run_rows(self, &all, order == BACKWARDS ? self->rows - 1 - i : i, 1, result->outputs, err))
      return false;
  }
  return true;
}

void rollouts_result_destroy(rollouts_result *self) {
  free(self->states);
  free(self->sums);
  free(self->outputs);
}

/* The first field in which two states differ, or NULL. */
static const char *changed_field(const rollouts *self, const void *a, const void *b) {
  const simulator *system = self->job->system;
  for (const field *part = system->fields; part < system->fields + system->lane_fields; part++)
    if (memcmp((const char *)a + part->offset, (const char *)b + part->offset, part->bytes) != 0)
      return part->name;
  return NULL;
}

static bool differ(double a, double b) {
  return a != b && !(isnan(a) && isnan(b));
}

/* Measured against the largest of the values. */
static bool passes_rounding(dsml_type type, const void *a, const void *b, size_t count) {
  double gap = 0, size = 0;
  for (size_t i = 0; i < count; i++) {
    double x = type_read(type, a, i), y = type_read(type, b, i);
    if (differ(x, y) && (type_is_whole(type) || !isfinite(x - y)))
      return true;
    gap = fmax(gap, fabs(x - y));
    size = fmax(size, isfinite(x) ? fabs(x) : 0);
  }
  return gap > most_rounding * size;
}

difference rollouts_compare(const rollouts *self, const rollouts_result *a,
                            const rollouts_result *b) {
  const simulator *system = self->job->system;
  options *owner = &self->job->options;
  const char *what = NULL;
  size_t far_rows = 0;
  for (size_t row = 0; row < self->rows; row++) {
    const char *one = a->states + row * state_bytes(self),
               *other = b->states + row * state_bytes(self);
    const char *name = changed_field(self, one, other);
    if (!what && name)
      what = options_key(owner, "the field %s", name);
    if (!what && differ(a->sums[row], b->sums[row]))
      what = options_key(owner, "the %s (%.17g and %.17g)", simulator_score_noun(system),
                         a->sums[row], b->sums[row]);
    bool is_far = passes_rounding(DSML_F64, a->sums + row, b->sums + row, 1);
    for (size_t i = 0, at = row * output_count(self); i < output_count(self); i++, at++) {
      if (!what && differ(a->outputs[at], b->outputs[at]))
        what = options_key(owner, "the output %s", self->job->constraints.outputs[i]);
      is_far |= passes_rounding(DSML_F64, a->outputs + at, b->outputs + at, 1);
    }
    for (const field *part = system->fields; name && part < system->fields + system->lane_fields;
         part++)
      is_far |= passes_rounding(part->type, one + part->offset, other + part->offset, part->count);
    far_rows += is_far;
  }
  /* Among many lanes one may end near zero, where rounding looks large. A fault at the edge of a
   * block shows in all the lanes beyond it. */
  return (difference){what, far_rows < (self->rows < LANE_ROWS ? 1 : LANE_ROWS - DSML_LANE_BLOCK)};
}

bool rollouts_redo(const simulator *system, const trial *done, size_t most, difference *found,
                   error *err) {
  size_t count = smaller(most, done->rows);
  *found = (difference){.is_rounding = true};
  for (size_t i = 1; i <= count && found->is_rounding; i++) {
    rectangle cell = {i * done->rows / count - 1, 1, done->columns - 1, 1};
    trial again = trial_part(done, system, cell);
    double recorded = *again.sums, sum = 0;
    again.sums = &sum;
    again.candidates = NULL;
    if (!trial_run(&again, system, err))
      return false;
    if (isfinite(recorded) && differ(recorded, sum))
      *found = (difference){"a score", !passes_rounding(DSML_F64, &recorded, &sum, 1)};
  }
  return true;
}

uint64_t rollouts_digest(const rollouts *self, const rollouts_result *result) {
  uLong sum = crc32_z(0, (const Bytef *)self->starts, self->rows * state_bytes(self));
  sum = crc32_z(sum, (const Bytef *)result->states, self->rows * state_bytes(self));
  sum = crc32_z(sum, (const Bytef *)result->outputs,
                self->rows * output_count(self) * sizeof(double));
  return crc32_z(sum, (const Bytef *)result->sums, self->rows * sizeof(double));
}

/* A lead, and a future that is as long. */
static trial rollout(const rollouts *self, const void *start, const int64_t *steps, double *sum) {
  return (trial){.rule = {.key = self->job->key,
                          .lead_steps = *steps,
                          .shared_noise = true,
                          .may_fail = self->may_fail,
                          .row_field = ROW_NO_VALUES},
                 .rows = 1,
                 .columns = 1,
                 .start = start,
                 .lengths = steps,
                 .sums = sum,
                 .sums_stride = 1};
}

bool rollouts_storing_alters(const rollouts *self, bool *alters, error *err) {
  const simulator *system = self->job->system;
  double sums[2] = {0};
  trial whole = rollout(self, self->starts, &self->steps, &sums[0]);
  whole.candidates = state_create(system);
  trial rest = rollout(self, whole.candidates, &self->steps, &sums[1]);
  rest.rule.lead_steps = 0;
  bool ok = trial_run(&whole, system, err) && trial_run(&rest, system, err);
  free(whole.candidates);
  *alters = differ(sums[0], sums[1]);
  return ok;
}

bool rollouts_parameter_matters(const rollouts *self, size_t index, bool *matters, error *err) {
  const simulator *system = self->job->system;
  /* Only a line that has taken no step can be built with another value. */
  const void *base = lineage_is_fixed(system, index) ? self->job->start : self->starts;
  void *changed = memcpy(state_create(system), base, state_bytes(self));
  double *value = state_parameters(system, changed) + index, own = *value, sums[2] = {0};
  trial first = rollout(self, base, &self->steps, &sums[0]),
        second = rollout(self, changed, &self->steps, &sums[1]);
  bool ok = trial_run(&first, system, err), has_tried = false;
  *matters = false;
  for (size_t row = 1; ok && !*matters && row < self->rows; row++) {
    *value = state_parameters(system, self->starts + row * state_bytes(self))[index];
    if (*value == own)
      continue;
    ok = trial_run(&second, system, err);
    *matters = differ(sums[0], sums[1]);
    has_tried = true;
  }
  *matters |= !has_tried || !isfinite(sums[0]);
  free(changed);
  return ok;
}

/* An opaque state cannot be compared, so its scores are. */
static bool opaque_clones_diverge(const rollouts *self, int64_t steps, bool *diverge, error *err) {
  double sums[2] = {0};
  trial pair = rollout(self, self->starts, &steps, sums);
  pair.rows = pair.sums_stride = 2;
  bool ok = trial_run(&pair, self->job->system, err);
  *diverge = differ(sums[0], sums[1]);
  return ok;
}

bool rollouts_clones_diverge(const rollouts *self, int64_t steps, bool *diverge, error *err) {
  if (self->job->system->opaque)
    return opaque_clones_diverge(self, steps, diverge, err);
  char *clones = allocate_aligned(CLONES, state_bytes(self));
  trial lead = {.rule = {.key = self->job->key, .lead_steps = steps, .row_field = ROW_NO_VALUES},
                .rows = CLONES,
                .start = self->starts,
                .candidates = clones};
  bool ok = trial_run(&lead, self->job->system, err);
  *diverge = false;
  for (size_t i = 1; i < CLONES; i++)
    *diverge |= changed_field(self, clones, clones + i * state_bytes(self)) != NULL;
  free(clones);
  return ok;
}

static void load_lanes(workspace *space, const void *state, size_t lanes) {
  lanes_fill(space, &space->candidates, lanes, state);
  for (size_t lane = 0; lane < lanes; lane++)
    space->noise.keys[lane] = key_child(0, lane);
  workspace_begin(space, &space->candidates, lanes, 1);
}

bool rollouts_scoring_alters(const rollouts *self, const char **altered, error *err) {
  workspace *space = self->job->system->workspace;
  void *after = state_create(self->job->system);
  bool ok = true;
  *altered = NULL;
  for (size_t row = 0; ok && !*altered && row < smaller(self->rows, PLAIN_ROWS); row++) {
    const char *before = self->starts + row * state_bytes(self);
    load_lanes(space, before, 1);
    GUARDED(CALL_TRIAL, INFINITY, ok = workspace_score(space, err));
    lanes_extract(space, &space->candidates, 1, after);
    *altered = changed_field(self, before, after);
  }
  free(after);
  return ok;
}

bool rollouts_time(const rollouts *self, bool of_step, double *seconds, error *err) {
  const double long_enough = 0.03; /* seconds: several of the kernel's time slices */
  workspace *space = self->job->system->workspace;
  /* One lane comes first, in case the model is slow. */
  size_t lanes = 1;
  space->may_fail = self->may_fail;
  bool is_loaded = !space->system->opaque || opaque_load(space, self->starts, err);
  space->may_fail = false;
  if (!is_loaded)
    return false;
  int64_t each = of_step ? self->steps : 1;
  for (int64_t repeats = 1;; repeats *= 2) {
    double began = clock_now();
    for (int64_t i = 0; i < repeats; i++) {
      if (of_step || !i)
        load_lanes(space, self->starts, lanes);
      bool ok;
      GUARDED(CALL_TRIAL, INFINITY,
              ok = of_step ? workspace_advance(space, each, false, err)
                           : workspace_score(space, err));
      if (!ok)
        return false;
    }
    double spent = clock_now() - began;
    *seconds = spent / (double)repeats / (double)each / (double)lanes;
    if (spent >= long_enough)
      return true;
    if (lanes < space->capacity) {
      lanes = smaller(4 * lanes, space->capacity);
      repeats = 1;
    }
  }
}
