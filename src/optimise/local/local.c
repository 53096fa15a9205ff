#include "optimise/local/local.h"

#include "base/noise.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on BBOB's instances 1 to 15. These are the widths of the
 * sampling at which a descent finishes its work, and at which one that has done so ends it. */
static const double narrow = 0.3, settled = 0.003;
/* The most probes for each sample: in descents that finish, and in all while all converge. */
static const double finishing_share = 0.15, usual_share = 0.25;
/* The samples for each real parameter between two that finish, and more after each that failed. */
static const double wait_per_real = 10, waits_per_failure = 4;
/* The first spread of a descent in a new place, as a part of the distance that it was thrown. */
static const double spread_elsewhere = 0.1;
/* Losses that differ by less than these parts are one record, and one minimum. */
static const double same_record = 1e-11, same_minimum = 1e-9;
static const double least_spread_in_round_offs = 1e3;

static const search_space *space_of(const local_search *self) {
  return &self->known->settings->space;
}

static const axis *axis_of(const local_search *self, size_t real) {
  return &space_of(self)->axes[self->reals[real]];
}

/* On a rough loss the surrogate does better than wide differences, unless there are residuals. */
static bool leaves_roughness(const search_settings *settings) {
  return settings->surrogate && !settings->system->has_residuals;
}

double local_bytes(const search_settings *settings) {
  return local_model_bytes(space_reals(&settings->space), settings->constraints->count);
}

void local_create(local_search *self, evaluator *known, const restarts *plans,
                  const distribution *sampling) {
  const search_settings *settings = known->settings;
  const search_space *space = &settings->space;
  size_t n = space_reals(space);
  *self = (local_search){known,
                         plans,
                         sampling,
                         allocate(n, sizeof(size_t)),
                         .origin = allocate(1, space->field->bytes),
                         .record = INFINITY};
  /* In a wide job the sampling goes on beside it, and has three quarters of the room. */
  size_t width = larger(larger(settings->slots, settings->parallel), 1);
  size_t strides = larger(width / 4, smaller(width, 4));
  descent_create(&self->descent, n, settings->constraints->count, settings->system->has_residuals,
                 strides, space->field->type == DSML_F32 ? FLT_EPSILON : DBL_EPSILON);
  if (leaves_roughness(settings))
    self->descent.coarsest = 0;
  for (size_t i = 0, j = 0; i < space->counts[NUMBERS]; i++)
    if (!space->axes[i].steps.step) {
      self->descent.model.low[j] = space->axes[i].low;
      self->descent.model.high[j] = space->axes[i].high;
      self->reals[j++] = i;
    }
}

static void destroy(void *state) {
  local_search *self = state;
  descent_destroy(&self->descent);
  free(self->reals);
  free(self->origin);
}

/* A run that has stored no descents begins one after its next generation. */
static void bind(void *state, archive *store) {
  local_search *self = state;
  if (store->loading && !archive_find(store, "cns/local/begun")) {
    self->descent.stage = DESCENT_IDLE;
    self->begun = 0;
    return;
  }
  ARCHIVE_MEMBERS(store, "cns/local", MEMBER(self, begun), MEMBER(self, converged),
                  MEMBER(self, elsewhere), MEMBER(self, spent), MEMBER(self, spent_finishing),
                  MEMBER(self, from_record), MEMBER(self, is_record_final), MEMBER(self, record),
                  MEMBER(self, sampled), MEMBER(self, first_loss), MEMBER(self, first_minimum));
  const field *part = space_of(self)->field;
  archive_bind(store, "cns/local/origin", part->type, 1, &part->count, self->origin);
  descent_bind(&self->descent, store);
}

/* A descent's coordinate is the value on its own scale, without the bend at a bound. */
static double origin_along(const local_search *self, size_t j) {
  double value = type_read(space_of(self)->field->type, self->origin, axis_of(self, j)->position);
  return axis_of(self, j)->is_log ? log(value) : value;
}

/* From self->origin, with a spread for each number. */
static void begin(local_search *self, const double *spread) {
  size_t n = self->descent.model.dimension;
  double *point = allocate(2 * n, sizeof *point), *own_spread = point + n;
  for (size_t j = 0; j < n; j++) {
    point[j] = origin_along(self, j);
    own_spread[j] = fmax(spread[self->reals[j]],
                         least_spread_in_round_offs * self->descent.precision * fabs(point[j]));
  }
  descent_begin(&self->descent, point, own_spread);
  self->begun++;
  free(point);
}

static void begin_at_answer(local_search *self) {
  self->from_record = isfinite(self->known->answer.loss);
  memcpy(self->origin, answer_values(&self->known->answer), space_of(self)->field->bytes);
  begin(self, self->sampling->spread[NUMBERS]);
}

static void begin_elsewhere(local_search *self) {
  const search_space *space = space_of(self);
  size_t d = space->counts[NUMBERS];
  double *numbers = allocate(2 * d, sizeof *numbers), *spread = numbers + d;
  normals_fill(evaluator_key(self->known, KEY_DESCENTS, self->begun), numbers, d);
  restarts_reach(self->plans, spread);
  for (size_t i = 0; i < d; i++) {
    numbers[i] = space->start[NUMBERS][i] + spread[i] * numbers[i];
    spread[i] *= spread_elsewhere;
  }
  space_decode(space, numbers, NULL, self->origin);
  self->from_record = false;
  begin(self, spread);
  free(numbers);
}

/* The geometric mean of the real numbers' deviations, as fractions of their first. */
static double sampling_width(const local_search *self) {
  size_t n = self->descent.model.dimension;
  double sum = 0;
  for (size_t j = 0; j < n; j++)
    sum += log(self->sampling->spread[NUMBERS][self->reals[j]] /
               space_of(self)->first_spread[self->reals[j]]);
  return exp(sum / (double)n);
}

static bool all_are_real(const local_search *self) {
  return space_reals(space_of(self)) == space_of(self)->dimension;
}

static bool has_new_record(const local_search *self) {
  double record = self->known->answer.loss;
  return self->record - record > same_record * fabs(record);
}

/* Whether the sampling has a new record, and has narrowed enough for that to be in its last basin.
 */
static bool has_record_to_finish(const local_search *self) {
  double samples = restarts_spent(self->plans), n = (double)self->descent.model.dimension;
  bool all_failed = leaves_roughness(self->known->settings) && !self->converged;
  double waits = 1 + (all_failed ? waits_per_failure * (double)self->begun : 0);
  bool has_waited = samples - self->sampled >= wait_per_real * (n + 2) * waits;
  bool is_affordable = (double)self->spent_finishing <= finishing_share * samples;
  return has_new_record(self) && has_waited && is_affordable && self->plans->kind != SCAN &&
         sampling_width(self) < narrow;
}

/* Other places are worth trying in proportion as descents have converged. */
static bool may_try_elsewhere(const local_search *self) {
  const search_settings *settings = self->known->settings;
  double share = (settings->system->has_residuals ? 1 : usual_share) *
                 pow((double)self->converged / (double)self->begun, 2);
  return all_are_real(self) && settings->restarts &&
         (double)self->spent < share * restarts_spent(self->plans);
}

void local_consider(local_search *self) {
  if (!self->known || self->known->answer.noisy || local_is_descending(self))
    return;
  bool has_record = isfinite(self->known->answer.loss);
  bool is_first =
      !self->begun && all_are_real(self) && (has_record || !restarts_spent(self->plans));
  if (is_first || (has_record && has_record_to_finish(self)))
    begin_at_answer(self);
  else if (has_record && may_try_elsewhere(self))
    begin_elsewhere(self);
}

bool local_awaits_slopes(const local_search *self) {
  const descent *own = &self->descent;
  return local_is_descending(self) && own->model.is_fit && own->stage == DESCENT_STENCIL &&
         !own->coarseness;
}

bool local_supersedes_search(const local_search *self) {
  return self->is_record_final && !self->known->answer.noisy && !has_new_record(self) &&
         all_are_real(self) && sampling_width(self) < settled;
}

bool local_suffices(const local_search *self) {
  return self->converged && !self->elsewhere &&
         (self->known->search || sampling_width(self) < settled);
}

/* Probes go out in order, and a ticket is a probe's number. A value that a probe does not move
 * keeps its last bit, which a trip through the logarithm might lose. */
static void propose(void *state, uint64_t key, size_t places, point_table *to) {
  local_search *self = state;
  const search_space *space = space_of(self);
  void *values = allocate(1, space->field->bytes);
  size_t probe = (size_t)self->descent.told + self->known->under_way[FROM_LOCAL];
  for (; probe < self->descent.batch.count && places; probe++, places--) {
    const double *point = probe_point(&self->descent.batch, probe);
    memcpy(values, self->origin, space->field->bytes);
    for (size_t j = 0; j < self->descent.model.dimension; j++) {
      const axis *along = axis_of(self, j);
      if (point[j] != origin_along(self, j))
        space_write(space, along, axis_nearest(along, along->is_log ? exp(point[j]) : point[j]),
                    values);
    }
    size_t row = points_add_values(to, values, FROM_LOCAL);
    to->tickets[row] = (int64_t)probe;
    feasibility_check(&self->known->feasibility, to, row);
  }
  free(values);
}

/* A difference must be over the distance that the model saw. */
static void round_to_singles(const local_search *self, size_t probe) {
  double *point = probe_point(&self->descent.batch, probe);
  for (size_t j = 0; j < self->descent.model.dimension; j++) {
    const axis *along = axis_of(self, j);
    double value = axis_single(along, along->is_log ? exp(point[j]) : point[j]);
    point[j] = along->is_log ? log(value) : value;
    self->descent.model.point[j] = probe ? self->descent.model.point[j] : point[j];
  }
}

static void tell_probe(local_search *self, const point_table *points, size_t row) {
  const constraint_list *limits = self->known->settings->constraints;
  size_t probe = (size_t)points->tickets[row];
  double *values = allocate(1 + limits->count, sizeof *values);
  values[0] = points->losses[row];
  for (size_t i = 0; isfinite(values[0]) && i < limits->count; i++)
    values[1 + i] = constraint_excess(&limits->items[i], point_outputs(points, row));
  if (space_of(self)->field->type == DSML_F32)
    round_to_singles(self, probe);
  descent_tell(&self->descent, probe, values, point_residuals(points, row),
               points_residual_count(points));
  self->first_loss = self->spent++ ? self->first_loss : values[0];
  self->spent_finishing += self->from_record;
  free(values);
}

static void end_descent(local_search *self) {
  const descent *own = &self->descent;
  double last = *own->model.values;
  self->first_minimum = self->begun > 1 ? self->first_minimum : last;
  self->elsewhere +=
      !(fabs(last - self->first_minimum) <= same_minimum * fabs(self->first_loss - last));
  self->converged += own->converged;
  if (has_new_record(self) || self->from_record)
    self->is_record_final = own->converged && descent_has_all_digits(own);
  self->record = self->known->answer.loss;
  self->sampled = restarts_spent(self->plans);
}

static search_progress observe(void *state, point_rows scored) {
  local_search *self = state;
  for (size_t i = 0; i < scored.count && local_is_descending(self); i++) {
    tell_probe(self, scored.table, scored.first + i);
    if (!local_is_descending(self))
      end_descent(self);
  }
  return GOES_ON;
}

const proposer local_proposer = {propose, observe, bind, destroy};
