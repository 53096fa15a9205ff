#include "bayes/emulation/scored.h"

#include <stdlib.h>
#include <string.h>

/* With more, the loss is modelled instead. A few hundred rows of them are some tens of MB. */
enum { MOST_MODELLED_RESIDUALS = 20000 };

void scored_create(scored_points *self, const scorer *model) {
  *self = (scored_points){
      model->prior, model, {model->prior->dimension}, {sizeof(scored_facts) / sizeof(double)}};
}

void scored_destroy(scored_points *self) {
  free(self->points.values);
  free(self->facts.values);
  free(self->residuals.values);
}

void scored_bind(scored_points *self, archive *store) {
  const array *stored = store->loading ? archive_find(store, EMULATION "residuals") : NULL;
  if (stored && stored->rank == 2 && stored->shape[1] <= MOST_MODELLED_RESIDUALS)
    self->residuals.width = stored->shape[1];
  rows_bind(&self->points, store, EMULATION "points");
  rows_bind(&self->facts, store, EMULATION "facts");
  if (self->residuals.width)
    rows_bind(&self->residuals, store, EMULATION "residuals");
  if (self->facts.count != self->points.count ||
      (self->residuals.width && self->residuals.count != self->points.count))
    archive_reject(store, EMULATION "facts");
}

bool scored_wants_residuals(const scored_points *self) {
  return self->prior->system->has_residuals &&
         self->model->residual_count <= MOST_MODELLED_RESIDUALS;
}

void scored_add(scored_points *self, const scored_point *own) {
  row_table *kept = &self->residuals;
  if (own->residuals && !kept->width && scored_wants_residuals(self)) {
    kept->width = (size_t)self->model->residual_count;
    rows_add(kept, self->points.count);
  }
  double *row = kept->width ? rows_add(kept, 1) : NULL;
  if (row && own->residuals)
    memcpy(row, own->residuals, kept->width * sizeof *row);
  memcpy(rows_add(&self->points, 1), own->point, self->points.width * sizeof(double));
  double loss = isnan(own->loss) ? INFINITY : own->loss;
  *(scored_facts *)rows_add(&self->facts, 1) = (scored_facts){loss, own->log_prior - loss};
}

bool scored_is_possible(const scored_points *self, size_t index) {
  const double stand_in = 1e15; /* above the best loss */
  const scored_facts *own = facts_of(self, index);
  return self->model->height - own->height < stand_in && own->loss < scorer_stand_in(self->model);
}

size_t scored_highest(const scored_points *self) {
  size_t best = 0;
  for (size_t i = 1; i < self->points.count; i++)
    best = facts_of(self, i)->height > facts_of(self, best)->height ? i : best;
  return best;
}

double scored_distance(const scored_points *self, size_t first, size_t second) {
  const double *from = rows_at(&self->points, first), *to = rows_at(&self->points, second);
  double sum = 0;
  for (size_t j = 0; j < self->points.width; j++) {
    const unknown *own = &self->prior->unknowns[j];
    sum += pow(axis_distance(&own->axis, from[j] * own->unit, to[j] * own->unit) / own->unit, 2);
  }
  return sqrt(sum);
}
