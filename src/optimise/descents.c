#include "optimise/descents.h"

#include "base/noise.h"
#include "base/pcg.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on BBOB's instances 1 to 15. These are the widths of the
 * sampling at which a descent finishes its work, and at which one that has done so ends it. */
static const double narrow = 0.3, settled = 0.003;
/* The most probes for each sample: in descents that finish, and in all while all converge. */
static const double finishing_share = 0.15, usual_share = 0.25;

double descents_bytes(const cns_settings *settings) {
  return local_model_bytes(space_reals(&settings->space), settings->constraints->count);
}

static const axis *axis_of(const descents *self, size_t real) {
  return &self->settings->space.axes[self->reals[real]];
}

/* On a rough loss the surrogate does better than wide differences, unless there are residuals. */
static bool leaves_roughness(const cns_settings *settings) {
  return settings->surrogate && !settings->system->has_residuals;
}

void descents_create(descents *self, const cns_settings *settings) {
  const search_space *space = &settings->space;
  size_t n = space_reals(space);
  *self = (descents){settings, .so_far.record = INFINITY, .reals = allocate(n, sizeof(size_t)),
                     .origin = allocate(space->dimension, sizeof(double))};
  /* In a wide job the sampling goes on beside it, and has most of the room. */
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
  if (settings->system->has_residuals)
    standard_errors_create(&self->errors, space, self->reals);
}

void descents_destroy(descents *self) {
  descent_destroy(&self->descent);
  standard_errors_destroy(&self->errors);
  free(self->reals);
  free(self->origin);
}

void descents_bind(descents *self, archive *store) {
  descent_bind(&self->descent, store);
  archive_bind(store, "cns/descent/tally", DSML_F64, 1, &(size_t){sizeof self->so_far / 8},
               &self->so_far);
  archive_reals(store, "cns/descent/origin", self->origin, self->settings->space.dimension);
  if (self->settings->system->has_residuals)
    standard_errors_bind(&self->errors, store);
}

static void begin(descents *self, const double *numbers, const double *choices,
                  const double *spread) {
  const search_space *space = &self->settings->space;
  size_t n = self->descent.model.dimension, d = space->counts[NUMBERS];
  memcpy(self->origin, numbers, d * sizeof *numbers);
  memcpy(self->origin + d, choices, space->counts[CHOICES] * sizeof *choices);
  double *point = allocate(2 * n, sizeof *point), *own_spread = point + n;
  for (size_t j = 0; j < n; j++) {
    double value = axis_value(axis_of(self, j), numbers[self->reals[j]]);
    point[j] = axis_of(self, j)->is_log ? log(value) : value;
    own_spread[j] = fmax(spread[self->reals[j]], 1e3 * self->descent.precision * fabs(point[j]));
  }
  descent_begin(&self->descent, point, own_spread);
  self->so_far.count++;
  free(point);
}

static void begin_elsewhere(descents *self, const restarts *plans, uint64_t key) {
  size_t d = self->settings->space.counts[NUMBERS];
  double *numbers = allocate(2 * d, sizeof *numbers), *spread = numbers + d;
  normals_fill(key, numbers, d);
  for (size_t i = 0; i < d; i++) {
    spread[i] = restarts_reach(plans, i);
    numbers[i] = self->settings->space.start[NUMBERS][i] + spread[i] * numbers[i];
    spread[i] *= 0.1;
  }
  begin(self, numbers, plans->home[CHOICES], spread);
  free(numbers);
}

/* The geometric mean of the real numbers' deviations, as fractions of their first. */
static double width_of(const descents *self, const distribution *source) {
  size_t n = self->descent.model.dimension;
  double sum = 0;
  for (size_t j = 0; j < n; j++)
    sum += log(source->spread[NUMBERS][self->reals[j]] /
               self->settings->space.first_spread[self->reals[j]]);
  return exp(sum / (double)n);
}

static bool has_new_record(const descents *self, const restarts *plans) {
  return self->so_far.record - plans->record > 1e-11 * fabs(plans->record);
}

/* Whether the sampling has a new record, and has narrowed enough for that to be in its last basin.
 */
static bool has_record_to_finish(const descents *self, const restarts *plans,
                                 const distribution *source) {
  const descent_tally *so_far = &self->so_far;
  double waited = (double)restarts_spent(plans) - so_far->sampled;
  double n = (double)self->descent.model.dimension;
  double failures = leaves_roughness(self->settings) && !so_far->converged ? so_far->count : 0;
  return has_new_record(self, plans) && plans->kind != SCAN && width_of(self, source) < narrow &&
         waited >= 10 * (n + 2) * (1 + 4 * failures) &&
         so_far->finishing <= finishing_share * (double)restarts_spent(plans);
}

bool descents_supersede(const descents *self, const restarts *plans, const distribution *source) {
  return self->so_far.is_record_final && !has_new_record(self, plans) &&
         space_reals(&self->settings->space) == self->settings->space.dimension &&
         width_of(self, source) < settled;
}

bool descents_suffice(const descents *self, const restarts *plans, const distribution *source) {
  return self->so_far.converged && !self->so_far.others &&
         (plans->count || width_of(self, source) < settled);
}

void descents_consider(descents *self, const restarts *plans, const distribution *source,
                       uint64_t key) {
  descent_tally *so_far = &self->so_far;
  if (!self->settings || descents_are_under_way(self) || isnan(so_far->record))
    return;
  const search_space *space = &self->settings->space;
  bool all_real = space_reals(space) == space->dimension, has_record = isfinite(plans->record);
  bool is_first = !so_far->count && (has_record ? all_real : all_real && !restarts_spent(plans));
  if (is_first && !has_record) {
    begin(self, space->start[NUMBERS], space->start[CHOICES], space->first_spread);
  } else if (is_first || (has_record && has_record_to_finish(self, plans, source))) {
    so_far->from_record = true;
    begin(self, plans->home[NUMBERS], plans->home[CHOICES], source->spread[NUMBERS]);
  } else if (all_real && self->settings->restarts && has_record) {
    double share = (self->settings->system->has_residuals ? 1 : usual_share) *
                   pow(so_far->converged / so_far->count, 2);
    if (so_far->probes < share * (double)restarts_spent(plans)) {
      so_far->from_record = false;
      begin_elsewhere(self, plans, key);
    }
  }
}

void descents_abandon(descents *self) {
  self->descent.now.stage = DESCENT_IDLE;
  self->so_far.record = self->errors.standing = NAN;
  self->so_far.is_record_final = false;
}

void descents_write(const descents *self, size_t probe, population *samples, size_t sample) {
  const search_space *space = &self->settings->space;
  size_t d = space->counts[NUMBERS];
  double *numbers = population_part(samples, NUMBERS, sample, 1).points;
  memcpy(numbers, self->origin, d * sizeof *numbers);
  memcpy(population_part(samples, CHOICES, sample, 1).points, self->origin + d,
         space->counts[CHOICES] * sizeof *numbers);
  const double *point = probe_point(&self->descent.batch, probe);
  for (size_t j = 0; j < self->descent.model.dimension; j++) {
    const axis *along = axis_of(self, j);
    numbers[self->reals[j]] =
        axis_coordinate(along, axis_nearest(along, along->is_log ? exp(point[j]) : point[j]));
  }
}

/* A difference must be over the distance that the model saw. */
static void round_to_singles(const descents *self, size_t probe) {
  double *point = probe_point(&self->descent.batch, probe);
  for (size_t j = 0; j < self->descent.model.dimension; j++) {
    const axis *along = axis_of(self, j);
    double value = axis_single(along, along->is_log ? exp(point[j]) : point[j]);
    point[j] = along->is_log ? log(value) : value;
    self->descent.model.point[j] = probe ? self->descent.model.point[j] : point[j];
  }
}

void descents_tell(descents *self, size_t probe, double loss, const double *outputs,
                   const double *residuals, size_t residual_count, const restarts *plans) {
  const constraint_list *limits = self->settings->constraints;
  descent *own = &self->descent;
  descent_tally *so_far = &self->so_far;
  double *values = allocate(1 + limits->count, sizeof *values);
  values[0] = loss;
  for (size_t i = 0; isfinite(loss) && i < limits->count; i++)
    values[1 + i] = constraint_excess(&limits->items[i], outputs);
  if (self->settings->space.field->type == DSML_F32)
    round_to_singles(self, probe);
  bool had_slopes = own->now.has_slopes && own->now.stage != DESCENT_STENCIL;
  descent_tell(own, probe, values, residuals, residual_count);
  free(values);
  so_far->first_loss = so_far->probes ? so_far->first_loss : loss;
  so_far->probes++;
  so_far->finishing += so_far->from_record;
  if (own->model.is_fit && own->now.has_slopes && !had_slopes && own->now.stage != DESCENT_STENCIL)
    standard_errors_offer(&self->errors, &own->model, (size_t)own->now.residual_count,
                          plans->record);
  if (descents_are_under_way(self))
    return;
  double last = *own->model.values;
  so_far->first_minimum = so_far->count > 1 ? so_far->first_minimum : last;
  so_far->others += !(fabs(last - so_far->first_minimum) <= 1e-9 * fabs(so_far->first_loss - last));
  so_far->converged += (double)own->now.converged;
  if (has_new_record(self, plans) || so_far->from_record)
    so_far->is_record_final = own->now.converged && descent_has_all_digits(own);
  so_far->record = plans->record;
  so_far->sampled = (double)restarts_spent(plans);
}
