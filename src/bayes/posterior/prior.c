#include "bayes/posterior/prior.h"

#include "algorithm/coordinates.h"
#include "base/noise.h"

#include <stdlib.h>
#include <string.h>

static marginal read_marginal(const parameter *own, const axis *along, const coordinates *job) {
  bool is_boxed = isfinite(along->high - along->low), has_start = !isnan(own->start);
  if (has_start && !isnan(own->spread))
    return (marginal){along->low, along->high, own->is_log ? log(own->start) : own->start,
                      own->spread};
  if (!is_boxed || !isnan(own->spread))
    coordinates_reject(job, along->position, "", job->named->count ? job->sigma.key : "posterior",
                       job->named->count ? "needs a prior: start and spread for a normal one, or "
                                           "lower and upper alone for a uniform one"
                                         : "needs a prior: mean and sigma for a normal one, or "
                                           "lower and upper alone for a uniform one");
  else if (has_start && job->named->count)
    options_warn(job->job, "the start of %s has no effect without a spread: its prior is uniform",
                 job->named->views[along->position]->name);
  return marginal_uniform(along->low, along->high);
}

static void add_unknown(prior *self, const parameter *own, const coordinates *job,
                        size_t position) {
  axis along = axis_create(position, own->is_log, own->lower, own->upper, own->step);
  marginal given = read_marginal(own, &along, job);
  double unit = marginal_width(&given);
  const char *name = own->public.name;
  self->unknowns[self->dimension++] =
      (unknown){name ? name : options_key(job->job, "%s[%zu]", self->field->name, position),
                along,
                unit,
                {given.low / unit, given.high / unit, given.mean / unit, given.deviation / unit,
                 given.is_uniform}};
}

static void read_unknowns(prior *self, algorithm_setup *setup) {
  options *job = setup->job;
  coordinates described;
  coordinates_read(&described, job, "posterior", self->field, &setup->system->parameters);
  /* Another run's answer is no prior. */
  described.continues = false;
  for (size_t i = 0; i < self->field->count && !job->failed; i++) {
    parameter own = coordinates_describe(&described, i, 0);
    if (!isnan(own.value) || (own.spread == 0 && !isnan(own.start)))
      field_write_real(self->field, self->held, i, isnan(own.value) ? own.start : own.value);
    else if (own.public.kind == DSML_CATEGORICAL)
      coordinates_reject(&described, i, "choices", "posterior",
                         "cannot be sampled; list them under [sweep], and compare their evidence");
    else if (own.is_periodic)
      options_reject(job, "posterior.kind", "is periodic, which needs [cns]");
    else if (self->dimension == MOST_UNKNOWNS)
      options_reject(job, "posterior", "samples at most %d parameters", MOST_UNKNOWNS);
    else
      add_unknown(self, &own, &described, i);
  }
  if (!self->dimension)
    options_reject(job, "posterior", "has nothing to sample, as all parameters are held still");
  coordinates_warn_of_unused(&described);
}

void prior_read(prior *self, algorithm_setup *setup) {
  const simulator *system = setup->system;
  const field *part = system->fields;
  size_t named = system->parameters.count;
  *self = (prior){part, .held = allocate(1, part->bytes)};
  setup->parameter_field = setup->point_field = 0;
  if (system->table.step || system->table.advance)
    options_reject(setup->job, "posterior", "needs an objective, and %s takes steps",
                   system->table.name);
  if (part->type != DSML_F64 && part->type != DSML_F32)
    options_reject(setup->job, "posterior", "needs real numbers in the field \"%s\"", part->name);
  if (named && named != part->count)
    options_reject(setup->job, "parameters",
                   "names %zu, but the field \"%s\" of %s holds %zu values", named, part->name,
                   system->table.name, part->count);
  if (system->field_count == 1)
    options_warn_unused(setup->job, "start.from", "on a posterior, which begins from its prior");
  read_unknowns(self, setup);
}

void prior_destroy(prior *self) {
  free(self->held);
}

double prior_log_density(const prior *self, const double *point) {
  double sum = 0;
  for (size_t j = 0; j < self->dimension && sum > -INFINITY; j++)
    sum += marginal_log_density(&self->unknowns[j].marginal, point[j]);
  return sum;
}

void prior_draw(const prior *self, uint64_t key, double *point) {
  normals_fill(key, point, self->dimension);
  for (size_t j = 0; j < self->dimension; j++)
    point[j] = marginal_from_normal(&self->unknowns[j].marginal, point[j]);
}

void prior_decode(const prior *self, const double *point, void *values) {
  memcpy(values, self->held, self->field->bytes);
  for (size_t j = 0; j < self->dimension; j++) {
    const axis *along = &self->unknowns[j].axis;
    double value = point[j] * self->unknowns[j].unit;
    value = axis_nearest(along, along->is_log ? exp(value) : value);
    field_write_real(self->field, values, along->position,
                     self->field->type == DSML_F32 ? axis_single(along, value) : value);
  }
}
