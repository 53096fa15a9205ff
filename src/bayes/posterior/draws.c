#include "bayes/posterior/draws.h"

#include "base/pcg.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

void draws_destroy(draws *self) {
  free(self->points);
  free(self->items);
  free(self->stages);
  free(self->components.values);
}

/* When loading, the rows are as many as are stored. */
static void *bind_rows(archive *store, const char *name, dsml_type type, size_t width,
                       size_t *count, void *rows) {
  const array *stored = store->loading ? archive_find(store, name) : NULL;
  if (stored) {
    *count = shape_count(stored->rank, stored->shape) / width;
    rows = reallocate(rows, *count * width + 1, type_size(type));
    memset(rows, 0, *count * width * type_size(type));
  }
  archive_bind(store, name, type, 2, (size_t[]){*count, width}, rows);
  return rows;
}

static bool stages_are_possible(const draws *self) {
  int64_t end = 0, components = 0;
  for (const stage *each = self->stages; each < self->stages + self->stage_count; each++) {
    if (each->first != end || each->end <= end || each->first_component != components ||
        each->count < 0 || each->count > MOST_COMPONENTS)
      return false;
    end = each->end;
    components += each->count;
  }
  return self->stage_count && (size_t)components == self->components.count &&
         (int64_t)self->count >= draws_stage(self)->first && (int64_t)self->count <= end;
}

void draws_bind(draws *self, archive *store) {
  size_t d = self->prior->dimension, points = self->count;
  proposal *all = &self->components;
  self->points = bind_rows(store, "posterior/draws/points", DSML_F64, d, &points, self->points);
  self->items = bind_rows(store, "posterior/draws/values", DSML_F64, sizeof(draw) / 8, &self->count,
                          self->items);
  self->stages = bind_rows(store, "posterior/draws/stages", DSML_I64, sizeof(stage) / 8,
                           &self->stage_count, self->stages);
  all->values = bind_rows(store, "posterior/draws/components", DSML_F64, component_size(d),
                          &all->count, all->values);
  if (points != self->count || !stages_are_possible(self))
    archive_reject(store, "posterior/draws/stages");
}

static void *append(void *rows, size_t count, const void *more, size_t more_count, size_t size) {
  rows = reallocate(rows, count + more_count + 1, size);
  if (more_count)
    memcpy((char *)rows + count * size, more, more_count * size);
  return rows;
}

void draws_begin_stage(draws *self, const proposal *source, size_t size) {
  proposal *all = &self->components;
  stage next = {(int64_t)self->count, (int64_t)(self->count + size), 0, (int64_t)all->count,
                (int64_t)source->count};
  self->stages = append(self->stages, self->stage_count++, &next, 1, sizeof next);
  all->dimension = self->prior->dimension;
  all->values = append(all->values, all->count, source->values, source->count,
                       component_size(all->dimension) * sizeof(double));
  all->count += source->count;
}

static proposal proposal_of(const draws *self, const stage *own) {
  return (proposal){self->prior->dimension, (size_t)own->count,
                    proposal_component(&self->components, (size_t)own->first_component).share};
}

bool draws_propose(const draws *self, uint64_t key, int64_t number, double *point) {
  proposal source = proposal_of(self, draws_stage(self));
  key = key_child(key_child(key, self->stage_count), (uint64_t)number);
  if (source.count)
    proposal_draw(&source, key, point);
  else
    prior_draw(self->prior, key, point);
  return isfinite(prior_log_density(self->prior, point));
}

static double log_density(const draws *self, const stage *own, size_t index) {
  proposal source = proposal_of(self, own);
  return source.count ? proposal_log_density(&source, draws_point(self, index))
                      : self->items[index].log_prior;
}

static void add_to_all(draws *self, const stage *own, size_t first) {
  for (size_t i = first; i < self->count; i++) {
    double term = log((double)own->tried) + log_density(self, own, i),
           *sum = &self->items[i].log_all;
    *sum = fmax(*sum, term) + log1p(exp(-fabs(*sum - term)));
  }
}

void draws_add(draws *self, const double *points, const double *losses, size_t count,
               int64_t tried) {
  stage *last = draws_stage(self);
  self->points =
      append(self->points, self->count, points, count, self->prior->dimension * sizeof *points);
  self->items = reallocate(self->items, self->count + count, sizeof *self->items);
  for (size_t row = 0; row < count; row++) {
    size_t i = self->count++;
    self->items[i] =
        (draw){losses[row], prior_log_density(self->prior, draws_point(self, i)), 0, -INFINITY};
    self->items[i].log_own = log_density(self, last, i);
  }
  last->tried += tried;
  for (const stage *each = self->stages; (int64_t)self->count == last->end && each <= last; each++)
    add_to_all(self, each, each == last ? 0 : (size_t)last->first);
}

double weights_normalise(double *weights, size_t count, double *log_sum) {
  double top = -INFINITY, sum = 0;
  for (size_t i = 0; i < count; i++)
    top = weights[i] > top ? weights[i] : top;
  /* A weight below exp(-40) changes no sum, and NAN has none. */
  for (size_t i = 0; i < count; i++)
    sum += weights[i] = weights[i] - top > -40 ? exp(weights[i] - top) : 0;
  *log_sum = top + log(sum);
  scale(weights, sum > 0 ? 1 / sum : 0, count);
  return sum > 0 ? 1 / dot(weights, weights, count) : 0;
}

double draws_weigh(const draws *self, double temperature, double *weights) {
  for (size_t i = 0; i < self->count; i++) {
    const draw *each = &self->items[i];
    weights[i] = each->log_prior - temperature * each->loss - each->log_all;
  }
  double log_sum;
  return weights_normalise(weights, self->count, &log_sum);
}
