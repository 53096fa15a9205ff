#include "bayes/posterior/draws.h"

#include "base/pcg.h"
#include "numerics/ranking.h"
#include "numerics/resampling.h"

#include <stdlib.h>
#include <string.h>

#define DRAWS "posterior/draws/"
#define STAGES DRAWS "stages/"

void draws_create(draws *self, const prior *before) {
  *self = (draws){before, .components = {before->dimension}, .terms = {TERM_NUMBERS},
                  .charts = {BEND_NUMBERS * before->dimension}};
}

void draws_destroy(draws *self) {
  free(self->charts.values);
  free(self->terms.values);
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
  int64_t end = 0, components = 0, terms = 0;
  for (const stage *each = self->stages; each < self->stages + self->stage_count; each++) {
    if (each->first != end || each->end < end || each->first_component != components ||
        each->terms_end < terms || each->count < 0 || each->count > MOST_IN_PROPOSAL)
      return false;
    end = each->end;
    terms = each->terms_end;
    components += each->count;
  }
  shear all = shear_in(&self->terms);
  return (size_t)terms == all.count && shear_is_possible(all, self->prior->dimension) &&
         self->stage_count && self->charts.count == self->stage_count &&
         (size_t)components == self->components.count &&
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
  BIND_MEMBER(store, STAGES, terms_end, DSML_I64, self->stages, self->stage_count);
  rows_bind(&self->terms, store, STAGES "terms");
  rows_bind(&self->charts, store, STAGES "charts");
  if (!stages_are_possible(self))
    archive_reject(store, DRAWS "stages");
}

static void *append(void *rows, size_t count, const void *more, size_t more_count, size_t size) {
  rows = reallocate(rows, count + more_count + 1, size);
  if (more_count)
    memcpy((char *)rows + count * size, more, more_count * size);
  return rows;
}

void draws_begin_stage(draws *self, const charted_proposal *source, size_t size) {
  proposal *all = &self->components;
  size_t count = source ? source->mixture.count : 0;
  size_t terms = count ? source->terms.count : 0;
  if (terms)
    memcpy(rows_add(&self->terms, terms), source->terms.values, terms * sizeof(shear_term));
  stage next = {(int64_t)self->count, (int64_t)(self->count + size), 0, (int64_t)all->count,
                (int64_t)count,       (int64_t)self->terms.count};
  self->stages = append(self->stages, self->stage_count++, &next, 1, sizeof next);
  all->values = append(all->values, all->count, count ? source->mixture.values : NULL, count,
                       component_size(all->dimension) * sizeof(double));
  all->count += count;
  double *bends = rows_add(&self->charts, 1);
  if (count)
    memcpy(bends, source->chart.bends, all->dimension * sizeof(bend));
}

static shear shear_of(const draws *self, const stage *own) {
  size_t first = own > self->stages ? (size_t)own[-1].terms_end : 0;
  size_t count = (size_t)own->terms_end - first;
  return (shear){count ? (const shear_term *)rows_at(&self->terms, first) : NULL, count};
}

static chart chart_of(const draws *self, const stage *own) {
  return (chart){self->prior, (bend *)rows_at(&self->charts, (size_t)(own - self->stages))};
}

static proposal proposal_of(const draws *self, const stage *own) {
  return (proposal){self->prior->dimension, (size_t)own->count,
                    proposal_component(&self->components, (size_t)own->first_component).share};
}

void draws_propose(const draws *self, uint64_t key, int64_t ahead, double *point) {
  const stage *own = draws_stage(self);
  proposal source = proposal_of(self, own);
  double place[MOST_UNKNOWNS];
  key = key_child(key_child(key, self->stage_count), (uint64_t)(own->tried + ahead));
  if (!source.count) {
    prior_draw(self->prior, key, point);
    return;
  }
  proposal_draw(&source, key, place);
  shear_undo(shear_of(self, own), place);
  if (!chart_point(chart_of(self, own), place, point))
    *point = NAN;
}

void draws_last_proposal(const draws *self, charted_proposal *into) {
  proposal last = proposal_of(self, draws_stage(self));
  shear own = shear_of(self, draws_stage(self));
  if (own.count)
    memcpy(rows_add(&into->terms, own.count), own.terms, own.count * sizeof(shear_term));
  into->mixture.count = last.count;
  memcpy(into->mixture.values, last.values,
         last.count * component_size(last.dimension) * sizeof(double));
  memcpy(into->chart.bends, chart_of(self, draws_stage(self)).bends, last.dimension * sizeof(bend));
}

static double log_density(const draws *self, const stage *own, const double *point) {
  proposal source = proposal_of(self, own);
  double place[MOST_UNKNOWNS], sum = 0;
  if (source.count) {
    sum = chart_place(chart_of(self, own), point, place);
    sum += shear_apply(shear_of(self, own), source.dimension, place);
    return sum + proposal_log_density(&source, place);
  }
  for (size_t j = 0; j < source.dimension; j++)
    sum += marginal_log_density(&self->prior->unknowns[j].marginal, point[j]);
  return sum;
}

static void add_to_all(const draws *self, const stage *own, size_t first, draw *items) {
  for (size_t i = first; i < self->count; i++) {
    double term = log((double)own->tried) + log_density(self, own, draws_point(self, i)),
           *sum = &items[i].log_all;
    if (isfinite(term))
      *sum = fmax(*sum, term) + log1p(exp(-fabs(*sum - term)));
  }
}

double draws_coverage(const draws *self, const double *point, double log_unit) {
  double sum = 0;
  for (const stage *each = self->stages; each <= draws_stage(self); each++)
    sum += fmax((double)each->tried * exp(log_density(self, each, point) - log_unit), 0);
  return sum;
}

/* Brings log_all up to date with the last stage, in the draws' items or a copy. */
static void count_last_stage(const draws *self, draw *items) {
  const stage *last = draws_stage(self);
  for (const stage *each = self->stages; each <= last; each++)
    add_to_all(self, each, each == last ? 0 : (size_t)last->first, items);
}

void draws_add(draws *self, const scored_point *tried, size_t count, bool ends) {
  stage *last = draws_stage(self);
  size_t d = self->prior->dimension;
  self->points = reallocate(self->points, self->count + count + 1, d * sizeof(double));
  self->items = reallocate(self->items, self->count + count + 1, sizeof *self->items);
  for (const scored_point *each = tried; each < tried + count; each++) {
    if (each->log_prior == -INFINITY)
      continue;
    size_t i = self->count++;
    memcpy(self->points + i * d, each->point, d * sizeof(double));
    self->items[i] = (draw){each->loss, each->log_prior, 0, -INFINITY};
    self->items[i].log_own = log_density(self, last, each->point);
  }
  last->tried += (int64_t)count;
  last->end = ends ? (int64_t)self->count : last->end;
  if (count && (int64_t)self->count == last->end)
    count_last_stage(self, self->items);
}

double draws_last_efficiency(const draws *self) {
  size_t first = (size_t)draws_stage(self)->first, n = self->count - first;
  double *weights = allocate(n, sizeof *weights), log_sum;
  for (size_t i = 0; i < n; i++) {
    const draw *each = &self->items[first + i];
    weights[i] = each->log_prior - each->loss - each->log_own;
  }
  double effective = weights_normalise(weights, n, &log_sum);
  free(weights);
  return n ? effective / (double)n : 0;
}

static void fill_logs(const draws *self, double temperature, double *logs) {
  const stage *last = draws_stage(self);
  draw *items = append(NULL, 0, self->items, self->count, sizeof *items);
  if (last->tried && (int64_t)self->count < last->end)
    count_last_stage(self, items);
  for (size_t i = 0; i < self->count; i++) {
    logs[i] = items[i].log_prior - temperature * items[i].loss - items[i].log_all;
    logs[i] = isfinite(logs[i]) ? logs[i] : -INFINITY;
  }
  free(items);
}

double draws_weigh(const draws *self, double temperature, double *weights) {
  double log_sum;
  fill_logs(self, temperature, weights);
  return weights_normalise(weights, self->count, &log_sum);
}

/* Koblents and Míguez, "A population Monte Carlo scheme with transformed weights", 2015. */
void draws_weigh_evenly(const draws *self, double temperature, size_t needed, double *weights) {
  size_t n = self->count;
  if (draws_weigh(self, temperature, weights) >= (double)needed || !n)
    return;
  ranked *order = allocate(n, sizeof *order);
  fill_logs(self, temperature, weights);
  rank_losses(weights, n, order);
  size_t last = n - smaller(needed, n);
  while (last + 1 < n && order[last].loss == -INFINITY)
    last++;
  for (size_t i = 0; i < n; i++)
    weights[i] = fmin(weights[i], order[last].loss);
  double log_sum;
  weights_normalise(weights, n, &log_sum);
  free(order);
}
