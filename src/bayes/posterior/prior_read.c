/* Reading a posterior's parameters and their priors from the job. */
#include "algorithm/coordinates.h"
#include "base/pcg.h"
#include "bayes/posterior/prior.h"
#include "space/families.h"

#include <string.h>

static void reject(const coordinates *job, size_t position, const char *word, const char *fault) {
  coordinates_reject(job, position, word, job->named->count ? job->sigma.key : "posterior", fault);
}

/* Its coordinate runs over one period, or over the cells of its steps. */
static axis periodic_axis(const parameter *own, size_t position) {
  axis along = axis_periodic(position, own->lower, own->upper, own->step);
  along.low = own->lower - own->step / 2;
  along.high = own->step ? along.upper + own->step / 2 : own->upper;
  return along;
}

static void cut_named(unknown *self, const named_prior *named, const parameter *own,
                      const coordinates *job) {
  size_t position = self->axis.position;
  double lower = fmax(own->lower, named->is_of_log ? 0 : named->uncut.low);
  double upper = named->is_of_log ? own->upper : fmin(own->upper, named->uncut.high);
  if (!(lower < upper)) {
    reject(job, position, "prior", "has no mass between lower and upper");
    return;
  }
  self->axis = axis_create(position, named->is_of_log, lower, upper, own->step);
  self->marginal = named->uncut;
  self->marginal.low = fmax(named->uncut.low, self->axis.low);
  self->marginal.high = fmin(named->uncut.high, self->axis.high);
}

/* Returns whether the parameter's start is part of its prior. */
static bool read_marginal(unknown *self, const parameter *own, const named_prior *named,
                          const coordinates *job, bool may_be_flat) {
  const axis *along = &self->axis;
  bool is_boxed = isfinite(along->high - along->low);
  double start = own->is_log ? log(own->start) : own->start;
  if (named && named->uncut.family != PRIOR_UNIFORM) {
    cut_named(self, named, own, job);
  } else if (!named && !isnan(start) && !isnan(own->spread)) {
    if (own->is_periodic)
      reject(job, along->position, "spread",
             "would make a normal prior, which is not periodic; log_prior can shape it");
    self->marginal = (marginal){along->low, along->high, start, own->spread};
    return true;
  } else if (is_boxed && (named || isnan(own->spread))) {
    self->marginal = marginal_uniform(along->low, along->high);
  } else if (may_be_flat && !named && isnan(own->spread)) {
    double centre = fmin(fmax(isnan(start) ? 0 : start, along->low), along->high);
    self->is_flat = true;
    self->marginal =
        (marginal){along->low, along->high, centre, own->is_log ? 1 : fmax(fabs(centre), 1)};
  } else {
    reject(job, along->position, "",
           named ? "needs lower and upper for a uniform prior"
           : job->named->count
               ? "needs a prior: start and spread for a normal one, lower and upper alone for a "
                 "uniform one, or a name such as prior = \"half-cauchy\""
               : "needs a prior: mean and sigma for a normal one, or lower and upper alone for a "
                 "uniform one");
  }
  return false;
}

static void add_unknown(prior *self, const parameter *own, const named_prior *named,
                        const coordinates *job, size_t position) {
  const char *name = own->public.name;
  unknown *added = &self->unknowns[self->dimension++];
  *added = (unknown){name ? name : options_key(job->job, "%s[%zu]", self->field->name, position),
                     own->is_periodic
                         ? periodic_axis(own, position)
                         : axis_create(position, own->is_log, own->lower, own->upper, own->step),
                     .marginal = marginal_uniform(0, 1)};
  bool uses_start = read_marginal(added, own, named, job, self->system->table.log_prior);
  marginal *given = &added->marginal;
  double unit = added->unit = marginal_width(given);
  if (!(unit > 0 && unit < INFINITY))
    reject(job, position, "prior", "is too narrow or too wide for a double");
  *given = (marginal){given->low / unit,
                      given->high / unit,
                      given->mean / unit,
                      given->deviation / unit,
                      given->family,
                      given->a,
                      given->b};
  added->start = uses_start ? NAN : (added->axis.is_log ? log(own->start) : own->start) / unit;
  if (!isnan(own->start) && !uses_start &&
      !(added->start >= given->low && added->start <= given->high))
    reject(job, position, "start", "is a value that its prior rules out");
  self->has_flat |= added->is_flat;
}

static void read_unknowns(prior *self, algorithm_setup *setup) {
  options *job = setup->job;
  coordinates described;
  coordinates_read(&described, job, "posterior", self->field, &setup->system->parameters);
  /* Another run's answer is no prior. */
  described.continues = false;
  for (size_t i = 0; i < self->field->count; i++) {
    named_prior named;
    bool is_named = described.named->count == self->field->count &&
                    family_read(&named, &described.named->items[i], job);
    const number_list *shared = described.mean.count ? &described.mean : &described.sigma;
    if (is_named && shared->count)
      options_reject(job, shared->key,
                     "does not shape a named prior; give location and scale beside the name, and "
                     "start and spread to each parameter that has none");
    if (job->failed)
      continue;
    parameter own = coordinates_describe(&described, i, 0);
    if (own.has_when)
      reject(&described, i, "when", "needs [cns], and this job has [posterior]");
    else if (!isnan(own.value) || (own.spread == 0 && !isnan(own.start)))
      field_write_real(self->field, (char *)self->state + self->field->offset, i,
                       isnan(own.value) ? own.start : own.value);
    else if (own.public.kind == DSML_CATEGORICAL)
      coordinates_reject(&described, i, "choices", "posterior",
                         "cannot be sampled; list them under [sweep], and compare their evidence");
    else if (!job->failed)
      add_unknown(self, &own, is_named ? &named : NULL, &described, i);
  }
  if (!self->dimension)
    options_reject(job, "posterior", "has nothing to sample, as all parameters are held still");
  coordinates_warn_of_unused(&described);
}

void prior_read(prior *self, algorithm_setup *setup) {
  const simulator *system = setup->system;
  const field *part = system->fields;
  size_t named = system->parameters.count;
  *self = (prior){system,
                  part,
                  .unknowns = allocate(part->count, sizeof(unknown)),
                  .state = memcpy(state_create(system), setup->start, system->state_bytes),
                  .key = key_child(setup->seed, 1),
                  .is_joint = system->table.log_prior || system->table.feasible};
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
  read_unknowns(self, setup);
}
