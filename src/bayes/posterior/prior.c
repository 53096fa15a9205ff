#include "bayes/posterior/prior.h"

#include "base/noise.h"
#include "base/pcg.h"
#include "model/workspace.h"
#include "numerics/ranking.h"

#include <stdlib.h>
#include <string.h>

#define JOINT "posterior/joint_prior"
#define QUANTILES "posterior/prior_quantiles"

/* A model may divide by a value, or square it. */
static const double farthest = 1e150;

void prior_destroy(prior *self) {
  free(self->unknowns);
  free(self->state);
  free(self->examples);
}

double prior_log_density(const prior *self, const double *point) {
  double sum = 0;
  for (size_t j = 0; j < self->dimension && sum > -INFINITY; j++) {
    const marginal *own = &self->unknowns[j].marginal;
    if (!self->unknowns[j].is_flat)
      sum += marginal_log_density(own, point[j]);
    else if (!(point[j] >= own->low && point[j] <= own->high))
      sum = -INFINITY;
  }
  return sum;
}

void prior_to_normal(const prior *self, const double *point, double *z) {
  for (size_t j = 0; j < self->dimension; j++)
    z[j] = marginal_to_normal(&self->unknowns[j].marginal, point[j]);
}

void prior_from_normal(const prior *self, const double *z, double *point) {
  for (size_t j = 0; j < self->dimension; j++)
    point[j] = marginal_from_normal(&self->unknowns[j].marginal, z[j]);
}

void prior_draw(const prior *self, uint64_t key, double *point) {
  normals_fill(key, point, self->dimension);
  prior_from_normal(self, point, point);
}

void prior_decode(const prior *self, const double *point, void *values) {
  memcpy(values, (const char *)self->state + self->field->offset, self->field->bytes);
  for (size_t j = 0; j < self->dimension; j++) {
    const axis *along = &self->unknowns[j].axis;
    double value = point[j] * self->unknowns[j].unit;
    value = along->is_log ? fmax(exp(value), 1 / farthest) : value;
    value = axis_nearest(along, fmin(fmax(value, -farthest), farthest));
    field_write_real(self->field, values, along->position,
                     self->field->type == DSML_F32 ? axis_single(along, value) : value);
  }
}

void prior_encode(const prior *self, const void *values, double *point) {
  for (size_t j = 0; j < self->dimension; j++) {
    const unknown *own = &self->unknowns[j];
    double value = axis_wrap(&own->axis, type_read(self->field->type, values, own->axis.position));
    value = (own->axis.is_log ? log(fmax(value, 1 / farthest)) : value) / own->unit;
    point[j] = fmin(fmax(value, nextafter(own->marginal.low, INFINITY)),
                    nextafter(own->marginal.high, -INFINITY));
  }
}

/* For a flat parameter log_prior is the density of its value, which is not its coordinate. */
static double log_jacobian(const prior *self, const double *point) {
  double sum = 0;
  for (size_t j = 0; self->has_flat && j < self->dimension; j++) {
    const unknown *own = &self->unknowns[j];
    sum += own->is_flat ? log(own->unit) + (own->axis.is_log ? point[j] * own->unit : 0) : 0;
  }
  return sum;
}

/* Adds what a callback says to the factor of each point that is still possible. */
static bool consult(const prior *self, bool is_feasible, const double *points, size_t count,
                    double *factors, error *err) {
  const dsml_system *table = &self->system->table;
  if (!(is_feasible ? table->feasible : table->log_prior))
    return true;
  char *rows = allocate(count, self->field->bytes);
  double *said = allocate(count, sizeof *said);
  size_t open = 0;
  for (size_t i = 0; i < count; i++)
    if (factors[i] > -INFINITY)
      prior_decode(self, points + i * self->dimension, rows + open++ * self->field->bytes);
  bool ok = simulator_consult(self->system, is_feasible ? CALL_FEASIBLE : CALL_LOG_PRIOR,
                              self->state, rows, open, said, err);
  for (size_t i = count; ok && i-- > 0;) {
    if (factors[i] == -INFINITY)
      continue;
    double term = said[--open];
    if (is_feasible)
      term = term > 0 ? 0 : -INFINITY;
    if (term == INFINITY)
      ok = FAIL(err, STATUS_FAILED,
                "the log_prior of %s is +inf at a point; an impossible one has -inf", table->name);
    factors[i] += isnan(term) ? -INFINITY : term;
  }
  free(said);
  free(rows);
  return ok;
}

bool prior_log_factors(const prior *self, const double *points, size_t count, double *factors,
                       error *err) {
  for (size_t i = 0; i < count; i++) {
    const double *point = points + i * self->dimension;
    factors[i] = log_jacobian(self, point) - self->log_mass;
    for (size_t j = 0; self->is_joint && j < self->dimension; j++)
      if (!(point[j] >= self->unknowns[j].marginal.low &&
            point[j] <= self->unknowns[j].marginal.high))
        factors[i] = -INFINITY;
  }
  return consult(self, true, points, count, factors, err) &&
         consult(self, false, points, count, factors, err);
}

bool prior_witness(const prior *self, double *factors, error *err) {
  size_t d = self->dimension, half = PRIOR_WITNESSES / 2;
  double *points = allocate(PRIOR_WITNESSES * d, sizeof *points);
  for (size_t i = 0; i < half; i++) {
    memcpy(points + i * d, self->examples + i * PRIOR_EXAMPLES / half * d, d * sizeof *points);
    prior_draw(self, key_child(self->key, i), points + (half + i) * d);
  }
  bool ok = prior_log_factors(self, points, PRIOR_WITNESSES, factors, err);
  free(points);
  return ok;
}

/* The engine tests only a model's scores. */
static void check_unchanged(const prior *self, archive *store) {
  double now[PRIOR_WITNESSES];
  error err;
  bool is_same = self->example_count || !self->is_joint || !archive_find(store, QUANTILES);
  if (self->example_count && !prior_witness(self, now, &err)) {
    archive_refuse(store, err.message);
    return;
  }
  for (size_t i = 0; self->example_count && i < PRIOR_WITNESSES; i++)
    is_same &= now[i] == self->witnesses[i] ||
               fabs(now[i] - self->witnesses[i]) < 1e-6 * (1 + fabs(now[i]));
  if (!is_same)
    archive_refuse(store,
                   "the model's log_prior or feasible has changed since the run began; change it "
                   "back to resume, or start anew with --fresh or another --output");
}

/* For the report: each value's quantiles from 1/200 to 199/200, in the user's coordinates. */
static void add_quantiles(const prior *self, archive *store) {
  enum { LEVELS = 199 };
  const marginal unit = marginal_uniform(0, 1);
  size_t d = self->dimension, width = self->field->count;
  double *points = allocate(LEVELS * d, sizeof *points), column[PRIOR_EXAMPLES];
  ranked order[PRIOR_EXAMPLES];
  for (size_t j = 0; j < d && self->is_joint; j++) {
    for (size_t i = 0; i < PRIOR_EXAMPLES; i++)
      column[i] = self->examples[i * d + j];
    rank_losses(column, PRIOR_EXAMPLES, order);
    for (size_t k = 0; k < LEVELS; k++)
      points[k * d + j] = order[(k + 1) * PRIOR_EXAMPLES / (LEVELS + 1)].loss;
  }
  double *rows = archive_add(store, QUANTILES, DSML_F64, 2, (size_t[]){width, LEVELS});
  void *values = allocate(1, self->field->bytes);
  for (size_t k = 0; k < LEVELS; k++) {
    double z = marginal_to_normal(&unit, (double)(k + 1) / (LEVELS + 1));
    for (size_t j = 0; j < d && !self->is_joint; j++)
      points[k * d + j] = marginal_from_normal(&self->unknowns[j].marginal, z);
    prior_decode(self, points + k * d, values);
    for (size_t j = 0; j < width; j++)
      rows[j * LEVELS + k] = type_read(self->field->type, values, j);
  }
  free(values);
  free(points);
}

void prior_bind(prior *self, archive *store) {
  if (store->loading && archive_find(store, JOINT "/examples")) {
    self->example_count = PRIOR_EXAMPLES;
    self->examples = reallocate(self->examples, PRIOR_EXAMPLES * self->dimension, sizeof(double));
  }
  if (self->example_count) {
    archive_bind(store, JOINT "/examples", DSML_F64, 2, (size_t[]){PRIOR_EXAMPLES, self->dimension},
                 self->examples);
    archive_reals(store, JOINT "/witnesses", self->witnesses, PRIOR_WITNESSES);
    ARCHIVE_MEMBERS(store, JOINT, MEMBER(self, are_draws), MEMBER(self, log_mass),
                    MEMBER(self, log_mass_error));
  }
  if (store->loading)
    check_unchanged(self, store);
  else if (!self->is_joint || self->are_draws)
    add_quantiles(self, store);
}
