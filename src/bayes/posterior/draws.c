#include "bayes/posterior/draws.h"

#include "base/pcg.h"
#include "numerics/resampling.h"

#include <stdlib.h>
#include <string.h>

#define DRAWS "posterior/draws/"
#define STAGES DRAWS "stages/"

void draws_destroy(draws *self) {
  free(self->points);
  free(self->items);
  free(self->stages);
  free(self->components.values);
}

/* When loading, there are as many rows as are stored. Returns room for them. */
static void *make_room(const archive *store, const char *name, size_t *count, void *rows,
                       size_t size) {
  const array *stored = store->loading ? archive_find(store, name) : NULL;
  if (!stored || !stored->rank)
    return rows;
  free(rows);
  /* An array with no values may claim any number of rows. */
  *count = smaller(stored->shape[0], shape_count(stored->rank, stored->shape));
  return allocate(*count + 1, size);
}

/* Binds one member of each of `count` structs as an array. */
#define PATH_OF(group, member)                                                                     \
  group #member // NOLINT(bugprone-macro-parentheses): it joins two texts
#define BIND_MEMBER(store, group, member, type, rows, count)                                       \
  bind_member(store, PATH_OF(group, member), type, rows, offsetof(__typeof__(*(rows)), member),    \
              sizeof *(rows), count)
static void bind_member(archive *store, const char *name, dsml_type type, void *rows, size_t offset,
                        size_t stride, size_t count) {
  size_t size = type_size(type);
  char *column = store->loading ? allocate(count, size) : archive_add(store, name, type, 1, &count);
  if (store->loading)
    archive_bind(store, name, type, 1, &count, column);
  for (size_t i = 0; i < count; i++)
    if (store->loading)
      memcpy((char *)rows + i * stride + offset, column + i * size, size);
    else
      memcpy(column + i * size, (char *)rows + i * stride + offset, size);
  if (store->loading)
    free(column);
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
  size_t d = self->prior->dimension, width = component_size(d);
  proposal *all = &self->components;
  self->points = make_room(store, DRAWS "points", &self->count, self->points, d * sizeof(double));
  self->items = make_room(store, DRAWS "points", &self->count, self->items, sizeof(draw));
  self->stages = make_room(store, STAGES "end", &self->stage_count, self->stages, sizeof(stage));
  all->values =
      make_room(store, DRAWS "components", &all->count, all->values, width * sizeof(double));
  archive_bind(store, DRAWS "points", DSML_F64, 2, (size_t[]){self->count, d}, self->points);
  archive_bind(store, DRAWS "components", DSML_F64, 2, (size_t[]){all->count, width}, all->values);
  BIND_MEMBER(store, DRAWS, loss, DSML_F64, self->items, self->count);
  BIND_MEMBER(store, DRAWS, log_prior, DSML_F64, self->items, self->count);
  BIND_MEMBER(store, DRAWS, log_own, DSML_F64, self->items, self->count);
  BIND_MEMBER(store, DRAWS, log_all, DSML_F64, self->items, self->count);
  BIND_MEMBER(store, STAGES, first, DSML_I64, self->stages, self->stage_count);
  BIND_MEMBER(store, STAGES, end, DSML_I64, self->stages, self->stage_count);
  BIND_MEMBER(store, STAGES, tried, DSML_I64, self->stages, self->stage_count);
  BIND_MEMBER(store, STAGES, first_component, DSML_I64, self->stages, self->stage_count);
  BIND_MEMBER(store, STAGES, count, DSML_I64, self->stages, self->stage_count);
  if (!stages_are_possible(self))
    archive_reject(store, DRAWS "stages");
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

double draws_weigh(const draws *self, double temperature, double *weights) {
  for (size_t i = 0; i < self->count; i++) {
    const draw *each = &self->items[i];
    weights[i] = each->log_prior - temperature * each->loss - each->log_all;
  }
  double log_sum;
  return weights_normalise(weights, self->count, &log_sum);
}
