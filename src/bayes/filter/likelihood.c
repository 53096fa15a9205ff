#include "bayes/filter/likelihood.h"

#include <stdlib.h>
#include <string.h>

#define PREVIOUS "previous_"

enum { MAX_OBSERVED = 10000 };

static const char *value_name(options *job, const field *part, size_t index) {
  return part->count > 1 ? options_key(job, "%s[%zu]", part->name, index) : part->name;
}

static void add_observed(likelihood *self, const algorithm_setup *setup, const field *part) {
  const simulator *system = setup->system;
  int twin = simulator_field(system, options_key(setup->job, PREVIOUS "%s", part->name));
  if (twin >= 0 && system->fields[twin].count != part->count)
    options_reject(setup->job, "inference", "needs the fields %s and %s to be of one size",
                   part->name, system->fields[twin].name);
  if (part->count > MAX_OBSERVED)
    options_reject(setup->job, "inference", "fills the field %s from at most %d columns",
                   part->name, MAX_OBSERVED);
  self->looks_back |= twin >= 0;
  for (size_t i = 0; i < part->count && !setup->job->failed; i++)
    *APPEND(self->observed, self->observed_count) =
        (observed_value){value_name(setup->job, part, i), part->offset + i * sizeof(double),
                         twin < 0 ? NO_OFFSET : system->fields[twin].offset + i * sizeof(double)};
}

static void assign_fields(likelihood *self, const algorithm_setup *setup) {
  const simulator *system = setup->system;
  for (size_t i = 0; i < system->field_count; i++) {
    const field *part = &system->fields[i];
    bool is_twin = strncmp(part->name, PREVIOUS, strlen(PREVIOUS)) == 0 &&
                   simulator_field(system, part->name + strlen(PREVIOUS)) >= 0;
    if (part->type != DSML_F64)
      options_reject(setup->job, "inference", "needs fields of doubles, and %s is %s", part->name,
                     type_name(part->type));
    if ((int)i == self->latent_field || is_twin)
      continue;
    if (strcmp(part->name, "time") == 0)
      self->time = part->offset;
    else if (strcmp(part->name, "elapsed") == 0)
      self->elapsed = part->offset;
    else
      add_observed(self, setup, part);
  }
  self->looks_back |= self->elapsed != NO_OFFSET;
  if (!self->observed_count)
    options_reject(setup->job, "inference",
                   "needs a likelihood, such as \"wiener\": %s has no field for an observation",
                   system->table.name);
}

bool likelihood_read_each(const likelihood *self, options *job, const char *key, double *values,
                          const char *help) {
  size_t count;
  const double *given = options_reals(job, key, &count, help);
  if (count > 1 && count != self->dimension)
    options_reject(job, key, "must be one number or %zu, one per latent value", self->dimension);
  for (size_t i = 0; count && i < self->dimension && !job->failed; i++)
    if (!isfinite(values[i] = given[count > 1 ? i : 0]))
      options_reject(job, key, "must be finite");
  return count && !job->failed;
}

static void apply_parameter(latent_value *self, const parameter *named, bool has_sigma,
                            options *job) {
  const char *table = options_key(job, "parameters.%s", named->public.name);
  self->name = named->public.name;
  if (parameter_is_held(named))
    options_reject(job, table,
                   "is held still, and [inference] infers every parameter; make it a key of "
                   "[system], or a constant of the model");
  if ((named->public.kind != DSML_REAL && named->public.kind != DSML_LOG) || named->step)
    options_reject(job, table,
                   "must be real or log, with no step, since its posterior is Gaussian");
  axis along = self->axis = axis_create(0, named->is_log, named->lower, named->upper, 0);
  double mean = isnan(named->start) ? self->prior.mean : named->start;
  if (along.is_log)
    mean = mean > 0 ? log(mean) : 0;
  self->prior = (marginal){along.low, along.high, fmin(fmax(mean, along.low), along.high),
                           isnan(named->spread) ? self->prior.deviation : named->spread};
  if (isnan(named->spread) && !has_sigma && isfinite(along.high - along.low))
    self->prior = marginal_uniform(along.low, along.high);
}

static void read_prior(likelihood *self, const algorithm_setup *setup, const field *part) {
  options *job = setup->job;
  const parameter_list *named = &setup->system->parameters;
  double mean[MAX_LATENT] = {0}, sigma[MAX_LATENT] = {0};
  bool has_mean = likelihood_read_each(self, job, "inference.mean", mean,
                                       "the prior's mean; by default the field's starting value");
  bool has_sigma = likelihood_read_each(self, job, "inference.sigma", sigma,
                                        "the prior's deviation; by default 1");
  const double *start = (const double *)((const char *)setup->start + part->offset);
  bool lacks_start = false, lacks_spread = false;
  for (size_t i = 0; i < self->dimension && !job->failed; i++) {
    latent_value *value = &self->latent[i];
    *value = (latent_value){
        .name = value_name(job, part, i),
        .axis = axis_create(0, false, -INFINITY, INFINITY, 0),
        .prior = {-INFINITY, INFINITY, has_mean ? mean[i] : start[i], has_sigma ? sigma[i] : 1}};
    if (value->prior.deviation <= 0)
      options_reject(job, "inference.sigma", "must be above 0");
    if (named->count)
      apply_parameter(value, &named->items[i], has_sigma, job);
    lacks_start |= !named->count || isnan(named->items[i].start);
    lacks_spread |= !named->count || isnan(named->items[i].spread);
  }
  if (!lacks_start)
    options_warn_unused(job, "inference.mean", "where every parameter has its own start");
  if (!lacks_spread)
    options_warn_unused(job, "inference.sigma", "where every parameter has its own spread");
  if (has_mean || !lacks_start)
    options_warn_unused(job, "start.from", "where the job gives the prior's mean");
}

bool likelihood_admit(options *job, double dimension, memory_budget memory, error *err) {
  if (dimension > MAX_LATENT && !options_has(job, "inference.field"))
    options_reject(job, "system.dimension", "is too large: [inference] infers at most %d values",
                   MAX_LATENT);
  return options_check(job, err);
}

void likelihood_read(likelihood *self, algorithm_setup *setup) {
  const simulator *system = setup->system;
  options *job = setup->job;
  *self = (likelihood){.time = NO_OFFSET, .elapsed = NO_OFFSET};
  const char *name =
      options_text(job, "inference.field", system->fields[0].name,
                   "the field to infer, of at most 24 doubles; by default the first");
  self->latent_field = simulator_field(system, name);
  if (self->latent_field < 0) {
    options_reject(job, "inference.field", "is no field of %s", system->table.name);
    self->latent_field = 0;
  }
  const field *part = &system->fields[self->latent_field];
  self->dimension = smaller(part->count, MAX_LATENT);
  assign_fields(self, setup);
  if (part->count > MAX_LATENT)
    options_reject(job, "inference", "infers at most %d values, and the field %s has %zu",
                   MAX_LATENT, part->name, part->count);
  if (system->parameters.count && system->parameters.count != part->count)
    options_reject(job, "parameters", "names %zu values, and the field %s has %zu",
                   system->parameters.count, part->name, part->count);
  setup->point_field = self->latent_field;
  if (system->parameters.count)
    setup->parameter_field = self->latent_field;
  read_prior(self, setup, part);
  /* A step from the row before needs both rows whole. */
  self->takes_partial = self->observed_count > 1;
  for (size_t i = 0; i < self->observed_count; i++)
    self->takes_partial &= self->observed[i].previous == NO_OFFSET;
}

double latent_on_scale(const latent_value *self, double coordinate) {
  const marginal *prior = &self->prior;
  if (isinf(prior->low) && isinf(prior->high))
    return coordinate;
  return marginal_from_normal(prior, (coordinate - prior->mean) / prior->deviation);
}

double latent_to_user(const latent_value *self, double coordinate) {
  double value = latent_on_scale(self, coordinate);
  return axis_nearest(&self->axis, self->axis.is_log ? exp(value) : value);
}

void likelihood_destroy(likelihood *self) {
  free(self->observed);
}
