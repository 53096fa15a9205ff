#include "optimise/front/shown.h"

#include "optimise/front/confirmed.h"

#include <stdlib.h>

enum { MOST_IN_SNAPSHOT = 200, FIRST_SNAPSHOT = 8 };
static const double between_volumes = 1.1, between_snapshots = 1.5, reference = 1.1;

void shown_create(shown_front *self, const front *all) {
  const search_settings *settings = all->settings;
  size_t most = all->most, outputs = settings->outputs_told;
  *self = (shown_front){all, .members = allocate(most, sizeof(size_t)),
                        .state = state_create(settings->system), .snapshot_due = FIRST_SNAPSHOT};
  self->view = (front_view){.values = allocate(most, settings->space.field->bytes),
                            .outputs = allocate(most * outputs, sizeof(double)),
                            .errors = allocate(most * outputs, sizeof(double)),
                            .repeats = allocate(most, sizeof(int64_t))};
  memcpy(self->state, settings->start, settings->system->state_bytes);
}

void shown_destroy(shown_front *self) {
  free(self->members);
  free(self->state);
  free(self->view.values);
  free(self->view.outputs);
  free(self->view.errors);
  free(self->view.repeats);
  free(self->snapshots);
}

const front_view *shown_view(shown_front *self) {
  front_view *view = &self->view;
  if (self->is_current)
    return view;
  const front *all = self->all;
  size_t bytes = all->settings->space.field->bytes, width = all->settings->outputs_told;
  /* A row that has beaten others has about one standard error of luck in its means. */
  double luck = all->admitted > 1 ? M_SQRT2 : 1;
  view->rows = list_confirmed(all, self->members);
  view->balanced = most_balanced(all, self->members, view->rows);
  for (size_t row = 0; row < view->rows; row++) {
    size_t member = self->members[row];
    double count = (double)(view->repeats[row] = all->repeats[member]);
    memcpy(view->values + row * bytes, point_values(&all->members, member), bytes);
    memcpy(view->outputs + row * width, point_outputs(&all->members, member),
           width * sizeof(double));
    for (size_t i = 0; i < width; i++)
      view->errors[row * width + i] =
          count > 1 ? luck * front_noise(all, i, view->outputs[row * width + i]) / sqrt(count)
                    : NAN;
  }
  self->is_current = true;
  return view;
}

const void *shown_state(shown_front *self) {
  const front_view *view = shown_view(self);
  const field *part = self->all->settings->space.field;
  memcpy((char *)self->state + part->offset, view->values + view->balanced * part->bytes,
         part->bytes);
  return view->rows ? self->state : NULL;
}

/* Of any rows of outputs, `stride` apart, on the scale of the front as it is now. */
static double volume_of(shown_front *self, const double *rows, size_t count, size_t stride) {
  const front_view *view = shown_view(self);
  const objective_list *objectives = self->all->scales.objectives;
  size_t width = objectives->count;
  point_cloud scaled = {allocate(count * width, sizeof(double)), count, width, reference};
  for (size_t i = 0; i < width; i++) {
    double sign = objectives->signs[i], best = INFINITY, worst = -INFINITY;
    for (size_t row = 0; row < view->rows; row++) {
      double own = sign * view->outputs[row * self->all->settings->outputs_told + i];
      best = fmin(best, own);
      worst = fmax(worst, own);
    }
    for (size_t row = 0; row < count; row++) {
      double distance = sign * rows[row * stride + i] - best;
      scaled.rows[row * width + i] = distance > 0 ? distance / (worst - best) : 0;
    }
  }
  double volume = view->rows ? hypervolume(scaled) : 0;
  free(scaled.rows);
  return volume;
}

double shown_volume(shown_front *self) {
  const front_view *view = shown_view(self);
  return volume_of(self, view->outputs, view->rows, self->all->settings->outputs_told);
}

static size_t snapshot_width(const shown_front *self) {
  return 1 + front_width(self->all);
}

/* Evenly along the first objective, with both of its ends. */
static void take_snapshot(shown_front *self, int64_t spent) {
  const front_view *view = shown_view(self);
  size_t count = smaller(view->rows, MOST_IN_SNAPSHOT), width = snapshot_width(self);
  self->snapshots =
      reallocate(self->snapshots, (size_t)self->snapshot_rows + count, width * sizeof(double));
  for (size_t i = 0; i < count; i++) {
    size_t row = i * (view->rows - 1) / larger(count - 1, 1);
    double *own = self->snapshots + (size_t)self->snapshot_rows++ * width;
    *own = (double)spent;
    memcpy(own + 1, view->outputs + row * self->all->settings->outputs_told,
           (width - 1) * sizeof *own);
  }
}

void shown_follow(shown_front *self, int64_t spent) {
  self->is_current = false;
  if (spent >= self->volume_due) {
    self->recent_volume = shown_volume(self);
    self->volume_due = (int64_t)ceil(between_volumes * (double)spent);
  }
  if (spent >= self->snapshot_due) {
    take_snapshot(self, spent);
    self->snapshot_due = (int64_t)ceil(between_snapshots * (double)spent);
  }
}

/* For readers: each snapshot's hypervolume on today's scale. */
static void add_growth(shown_front *self, archive *store) {
  size_t width = snapshot_width(self), rows = (size_t)self->snapshot_rows, count = 0;
  for (size_t row = 0; row < rows; row++)
    count += !row || self->snapshots[row * width] != self->snapshots[(row - 1) * width];
  double *spent = archive_add(store, "growth/evaluations", DSML_F64, 1, &count);
  double *volumes = archive_add(store, "growth/hypervolume", DSML_F64, 1, &count);
  for (size_t first = 0, end = 0; first < rows; first = end) {
    const double *own = self->snapshots + first * width;
    while (end < rows && self->snapshots[end * width] == *own)
      end++;
    *spent++ = *own;
    *volumes++ = volume_of(self, own + 1, end - first, width);
  }
}

void shown_bind(shown_front *self, archive *store) {
  size_t width = snapshot_width(self);
  ARCHIVE_MEMBERS(store, "cns/front", MEMBER(self, recent_volume), MEMBER(self, volume_due),
                  MEMBER(self, snapshot_due));
  if (store->loading) {
    const array *found = archive_find(store, "growth/fronts");
    self->snapshot_rows = found && found->rank == 2 ? (int64_t)found->shape[0] : 0;
    self->snapshots =
        reallocate(self->snapshots, (size_t)self->snapshot_rows, width * sizeof(double));
    self->is_current = false;
  } else {
    const front_view *view = shown_view(self);
    const field *part = self->all->settings->space.field;
    archive_bind(store, "cns/front/shown", part->type, 2, (size_t[]){view->rows, part->count},
                 view->values);
    add_growth(self, store);
  }
  archive_bind(store, "growth/fronts", DSML_F64, 2, (size_t[]){(size_t)self->snapshot_rows, width},
               self->snapshots);
}
