#include "engine/kept_residuals.h"

#include <stdlib.h>
#include <string.h>

#define GROUP "residuals/"

void kept_residuals_destroy(kept_residuals *self) {
  free(self->points);
  free(self->values);
  free(self->is_observed);
  *self = (kept_residuals){0};
}

static void make_room(kept_residuals *self, const job *source, size_t residual_count) {
  kept_residuals_destroy(self);
  self->dimension = job_dimension(source);
  self->residual_count = residual_count;
  self->points = allocate(KEPT_EVALUATIONS * self->dimension, sizeof(double));
  self->values = allocate(KEPT_EVALUATIONS * residual_count, sizeof(double));
  self->is_observed = allocate(residual_count, sizeof *self->is_observed);
}

void kept_residuals_bind(kept_residuals *self, const job *source, archive *store) {
  const array *stored = store->loading ? archive_find(store, GROUP "values") : NULL;
  if (stored && stored->rank == 2 && stored->shape[0] <= KEPT_EVALUATIONS &&
      stored->shape[1] <= MOST_RESIDUALS) {
    make_room(self, source, stored->shape[1]);
    self->count = stored->shape[0];
  }
  if (!self->count)
    return;
  archive_reals(store, GROUP "standings", self->standings, self->count);
  archive_bind(store, GROUP "points", DSML_F64, 2, (size_t[]){self->count, self->dimension},
               self->points);
  archive_bind(store, GROUP "values", DSML_F64, 2, (size_t[]){self->count, self->residual_count},
               self->values);
  if (store->loading && !archive_find(store, GROUP "is_observed"))
    return;
  archive_bind(store, GROUP "is_observed", DSML_U8, 1, &self->residual_count, self->is_observed);
  for (size_t i = 0; store->loading && i < self->residual_count; i++)
    self->observations += self->is_observed[i] != 0;
}

static void count_observations(kept_residuals *self, const bool *is_nonzero) {
  for (size_t i = 0; self->observations < self->residual_count && i < self->residual_count; i++)
    if (is_nonzero[i] && !self->is_observed[i]) {
      self->is_observed[i] = true;
      self->observations++;
    }
}

static void put(kept_residuals *self, size_t place, const job *source, const trial *done,
                const best_cell *best) {
  int index = source->setup.point_field;
  const void *values = trial_row_field(done, source->system, best->cell % done->rows, index);
  for (size_t i = 0; i < self->dimension; i++)
    self->points[place * self->dimension + i] =
        type_read(source->system->fields[index].type, values, i);
  memcpy(self->values + place * self->residual_count, best->residuals,
         self->residual_count * sizeof(double));
  self->standings[place] = best->standing;
}

void kept_residuals_observe(kept_residuals *self, const pending_round *taken, size_t index) {
  const best_cell *best = taken->trials ? &taken->trials[index].best : NULL;
  const trial *done = &taken->round.trials[index];
  const job *source = taken->job;
  /* A command's score may have been disbelieved since it came. */
  if (!best || !best->residuals || !job_dimension(source) ||
      !isfinite(done->sums[best->cell / done->rows * done->sums_stride + best->cell % done->rows]))
    return;
  if (self->residual_count != (size_t)taken->residual_counts[0])
    make_room(self, source, (size_t)taken->residual_counts[0]);
  count_observations(self, taken->trials[index].is_nonzero);
  if (!self->count || best->standing < *self->standings)
    put(self, 0, source, done, best);
  self->count += !self->count;
  bool is_new = true;
  for (size_t i = 1; i < self->count; i++)
    is_new &= self->standings[i] != best->standing;
  if (is_new && self->count < KEPT_EVALUATIONS)
    put(self, self->count++, source, done, best);
}
