#include "optimise/local/differences.h"

#include <stdlib.h>
#include <string.h>

static const search_space *space_of(const difference_descent *self) {
  return &self->known->settings->space;
}

static const axis *axis_of(const difference_descent *self, size_t real) {
  return &space_of(self)->axes[self->reals[real]];
}

void differences_create(difference_descent *self, evaluator *known) {
  const search_settings *settings = known->settings;
  const search_space *space = &settings->space;
  size_t n = space_reals(space), width = search_width(settings);
  *self = (difference_descent){known, allocate(n, sizeof(size_t)),
                               .origin = allocate(1, space->field->bytes)};
  /* In a wide job the sampling goes on beside it, and has three quarters of the room. */
  descent_create(&self->descent, n, settings->constraints->count, settings->system->has_residuals,
                 larger(width / 4, smaller(width, 4)), space_precision(space));
  /* On a rough loss a fitted model does better than wide differences. */
  if (settings->fits_models)
    self->descent.coarsest = 0;
  for (size_t i = 0, j = 0; i < space->counts[NUMBERS]; i++)
    if (!space->axes[i].steps.step) {
      self->descent.model.low[j] = space->axes[i].low;
      self->descent.model.high[j] = space->axes[i].high;
      self->reals[j++] = i;
    }
}

void differences_destroy(difference_descent *self) {
  descent_destroy(&self->descent);
  free(self->reals);
  free(self->origin);
}

void differences_bind(difference_descent *self, archive *store) {
  const field *part = space_of(self)->field;
  archive_bind(store, "cns/descent/origin", part->type, 1, &part->count, self->origin);
  descent_bind(&self->descent, store);
}

void differences_begin(difference_descent *self, const void *values, const double *spread) {
  size_t n = self->descent.model.dimension;
  double *point = allocate(2 * n, sizeof *point), *own_spread = point + n;
  memmove(self->origin, values, space_of(self)->field->bytes);
  for (size_t j = 0; j < n; j++) {
    point[j] = space_on_own_scale(space_of(self), axis_of(self, j), self->origin);
    own_spread[j] = spread[self->reals[j]];
  }
  descent_begin(&self->descent, point, own_spread);
  free(point);
}

/* A value that does not move keeps its last bit, which a trip through the logarithm might lose. */
static void write_point(const difference_descent *self, const double *point, void *values) {
  const search_space *space = space_of(self);
  memcpy(values, self->origin, space->field->bytes);
  for (size_t j = 0; j < self->descent.model.dimension; j++) {
    const axis *along = axis_of(self, j);
    if (point[j] != space_on_own_scale(space, along, self->origin))
      space_write(space, along, axis_nearest(along, along->is_log ? exp(point[j]) : point[j]),
                  values);
  }
}

void differences_reached(const difference_descent *self, void *values) {
  write_point(self, self->descent.model.point, values);
}

/* Probes go out in order, and a ticket is a probe's number. */
void differences_propose(const difference_descent *self, size_t places, point_table *to) {
  void *values = allocate(1, space_of(self)->field->bytes);
  size_t probe = (size_t)self->descent.told + self->known->under_way[FROM_LOCAL];
  for (; probe < self->descent.batch.count && places; probe++, places--) {
    write_point(self, probe_point(&self->descent.batch, probe), values);
    size_t row = points_add_values(to, values, FROM_LOCAL);
    to->tickets[row] = (int64_t)probe;
  }
  free(values);
}

/* A difference must be over the distance that the model saw. */
static void round_to_singles(const difference_descent *self, size_t probe) {
  double *point = probe_point(&self->descent.batch, probe);
  for (size_t j = 0; j < self->descent.model.dimension; j++) {
    const axis *along = axis_of(self, j);
    double value = axis_single(along, along->is_log ? exp(point[j]) : point[j]);
    point[j] = along->is_log ? log(value) : value;
    self->descent.model.point[j] = probe ? self->descent.model.point[j] : point[j];
  }
}

void differences_tell(difference_descent *self, const point_table *points, size_t row) {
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
  free(values);
}
