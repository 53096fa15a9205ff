/* Building the search space from the job. */
#include "algorithm/coordinates.h"
#include "base/text.h"
#include "optimise/branches.h"

#include <stdlib.h>

static bool is_real(const field *part) {
  return part->type == DSML_F64 || part->type == DSML_F32;
}

/* An objective's first field is its argument. A dynamical system's could be anything. */
int space_choose_field(const simulator *system, options *job) {
  bool evident = system->field_count == 1 || !(system->table.step || system->table.advance);
  const char *name = options_text(
      job, "cns.field", evident ? system->fields[0].name : NULL,
      "the float field of the starting state to search; by default an objective's first");
  int index = name ? simulator_field(system, name) : -1;
  if (index >= 0 && is_real(&system->fields[index]))
    return index;
  char *known = NULL;
  for (size_t i = 0; i < system->field_count; i++)
    if (is_real(&system->fields[i]))
      text_append(&known, "%s\"%s\"", known ? ", " : "", system->fields[i].name);
  options_reject(
      job, name ? "cns.field" : "cns", "%s a field of real numbers to search, and %s has %s",
      name ? "must name" : "needs field = \"NAME\",", system->table.name, known ? known : "none");
  free(known);
  return -1;
}

/* A system's own starting value stands if it is inside the bounds. Named parameters have none. */
static double default_start(const axis *along, double present, double spread, bool named) {
  double x = !along->is_log ? present : present > 0 ? log(present) : NAN;
  /* Optimisers have long taken a bound such as 1e20 for none, and the middle then means nothing. */
  const double no_limit = 1e19;
  double range = along->high - along->low, nearest = fmax(fmax(along->low, -along->high), 1);
  bool boxed = range < no_limit * nearest;
  spread = !boxed && isfinite(range) ? fmax(nearest, along->steps.step) : spread;
  if (along->period)
    return x > along->lower && x < along->upper && !(named && present == 0)
               ? x
               : along->lower + along->period / 2;
  if (!(x > along->low && x < along->high) || (named && boxed && present == 0))
    x = boxed ? along->low / 2 + along->high / 2
              : fmin(fmax(0, along->low + spread), along->high - spread);
  return along->is_log ? exp(x) : x;
}

/* Whether the field can hold the values that the job asks for. */
static void check_axis(const axis *along, const parameter *own, const coordinates *job) {
  bool single = job->part->type == DSML_F32, whole = own->public.kind == DSML_INTEGER;
  double lowest = axis_single(along, along->lower), step = along->steps.step;
  double exact = single ? 0x1p24 : 0x1p53; /* up to here it holds every integer */
  double size = fmax(isfinite(along->lower) ? fabs(along->lower) : 0,
                     isfinite(along->upper) ? fabs(along->upper) : 0);
  if (step && along->upper <= along->lower)
    coordinates_reject(job, along->position, "step", "cns.upper",
                       "leaves no second value between lower and upper");
  else if (single && !(isfinite(lowest) && lowest >= along->lower && lowest <= along->upper))
    coordinates_reject(job, along->position, "upper", "cns.upper",
                       "leaves no value that a float32 field can hold");
  else if (whole ? step > 1 && size > exact : step && 4 * size / step > exact)
    coordinates_reject(job, along->position, "step", "cns.upper",
                       single ? "is too fine for a float32 field at the size of the bounds"
                              : "is too fine for a double at the size of the bounds");
}

static void hold(search_space *self, const parameter *own, const coordinates *job,
                 size_t position) {
  field_write_real(self->field, self->start_values, position, own->value);
  double kept = type_read(self->field->type, self->start_values, position);
  bool must_be_exact = own->public.kind == DSML_INTEGER;
  if (kept != own->value &&
      (must_be_exact || !isfinite(kept) || kept == 0 || kept < own->lower || kept > own->upper))
    coordinates_reject(job, position, "upper", "cns.upper",
                       "leaves no value that a float32 field can hold");
}

/* Bounds ten digits wider than the start only stand for no limit, and say nothing of the scale. */
static void fit_scale(search_space *self, size_t i, double start, bool has_spread) {
  const double far = 1e10;
  axis *along = &self->axes[i];
  double size = fmax(fabs(start), fmax(along->steps.step, 1));
  if (!has_spread && along->high - along->low >= far * size)
    self->first_spread[i] = fmin(self->spread[i], size);
  /* A bend that is far wider than its bound is large would cost the digits near that bound. */
  double nearer = fmax(fmin(fabs(along->low), fabs(along->high)), 1);
  along->margin = fmin(along->margin, self->first_spread[i] / 4);
  if (along->margin > sqrt(far) * nearer)
    along->margin = nearer / 4;
}

/* With nothing else to go by, a start of 2e-6 or 3e5 tells the units. A small one may also be meant
 * for about 0, so restarts still try a sigma of 1. */
static void scale_by_start(search_space *self, size_t i, double start) {
  double size = fabs(start);
  self->spread[i] = fmax(self->spread[i], size / 4);
  self->first_spread[i] = size > 1e-100 ? fmax(size / 4, fmin(size, 1)) : 1;
  self->axes[i].margin = self->first_spread[i] / 4;
}

static void add_number(search_space *self, parameter *own, const coordinates *job, size_t position,
                       double present) {
  axis along = own->is_periodic
                   ? axis_periodic(position, own->lower, own->upper, own->step)
                   : axis_create(position, own->is_log, own->lower, own->upper, own->step);
  check_axis(&along, own, job);
  double range = axis_range(&along), spread = own->spread, count = axis_count(&along);
  if (isnan(spread))
    spread = range < 1e100 ? range / 4 : along.is_log ? 1 : fmax(own->step, 1);
  spread = fmin(spread, range / 3);
  if (own->public.kind == DSML_INTEGER) { /* which models and tables hold in 64 bits */
    along.lower = fmax(along.lower, -0x1p63);
    along.upper = fmin(along.upper, nextafter(0x1p63, 0));
  }
  double start =
      isnan(own->start) ? default_start(&along, present, spread, own->public.name) : own->start;
  start = along.period ? start : fmin(fmax(start, along.lower), along.upper);
  space_write(self, &along, axis_nearest(&along, start), self->start_values);
  if (own->spread == 0 || parameter_is_never_active(own))
    return;

  size_t i = self->counts[NUMBERS]++;
  along.margin = own->step ? 0 : fmin(range / 20, spread / 4);
  self->axes[i] = along;
  self->spread[i] = self->first_spread[i] = spread;
  self->sizes[i] = start == 0 || along.is_log ? 1 : fmin(fabs(start), 1);
  self->is_open[i] = isnan(own->spread) && !(range < 1e100) && !own->step;
  if (self->is_open[i] && !along.is_log && !isnan(own->start) && !job->continues)
    scale_by_start(self, i, start);
  else if (own->step && !along.is_log && isnan(own->spread) && !(range < 1e100) &&
           !isnan(own->start) && !job->continues)
    self->spread[i] = self->first_spread[i] = fmax(spread, fabs(start) / 4);
  else if (!along.is_log && !along.period)
    fit_scale(self, i, start, !isnan(own->spread));
  self->start[NUMBERS][i] = axis_coordinate(&self->axes[i], start);
  self->points *= count;
  self->stepped += own->step > 0;
  self->plain &= !along.is_log && !own->step && isinf(along.lower) && isinf(along.upper);
}

static void add_choice(search_space *self, const parameter *own, size_t position) {
  field_write_real(self->field, self->start_values, position, fmax(own->start, 0));
  if (parameter_is_never_active(own))
    return;
  size_t i = self->counts[CHOICES]++;
  self->choice_positions[i] = position;
  self->choice_counts[i] = own->public.choice_count;
  self->start[CHOICES][i] = own->start;
  self->points *= (double)own->public.choice_count;
  self->plain = false;
}

static void add_coordinates(search_space *self, coordinates *job, const void *state) {
  const field *part = self->field;
  self->axes = allocate(part->count, sizeof *self->axes);
  self->start[NUMBERS] = allocate(part->count, sizeof(double));
  self->spread = allocate(3 * part->count, sizeof(double));
  self->first_spread = self->spread + part->count;
  self->sizes = self->first_spread + part->count;
  self->is_open = allocate(part->count, sizeof *self->is_open);
  self->start_values = allocate(1, part->bytes);
  self->start[CHOICES] = allocate(job->named->count, sizeof(double));
  self->choice_positions = allocate(job->named->count, sizeof(size_t));
  self->choice_counts = allocate(job->named->count, sizeof(size_t));
  self->plain = part->type == DSML_F64;
  for (size_t i = 0; i < part->count; i++) {
    double present = type_read(part->type, (const char *)state + part->offset, i);
    parameter own = coordinates_describe(job, i, present);
    if (job->job->failed)
      return;
    self->has_own_start |= !isnan(own.start);
    self->conditional = own.condition_count ? job->named->items : self->conditional;
    if (!isnan(own.value))
      hold(self, &own, job, i);
    else if (own.public.kind == DSML_CATEGORICAL)
      add_choice(self, &own, i);
    else
      add_number(self, &own, job, i, present);
  }
  self->dimension = self->counts[NUMBERS] + self->counts[CHOICES];
  self->plain &= self->dimension == part->count;
  if (self->conditional && isfinite(self->points))
    branches_grow(self);
  coordinates_warn_of_unused(job);
}

bool space_read(search_space *self, algorithm_setup *setup, error *err) {
  options *job = setup->job;
  *self = (search_space){.field_index = space_choose_field(setup->system, job), .points = 1};
  if (self->field_index < 0)
    return options_check(job, err);
  const field *part = self->field = &setup->system->fields[self->field_index];
  size_t named = setup->system->parameters.count;
  if (named && named != part->count)
    options_reject(job, "parameters", "names %zu, but the field \"%s\" of %s holds %zu values",
                   named, part->name, setup->system->table.name, part->count);
  setup->parameter_field = setup->point_field = self->field_index;
  if (options_has(job, "system.name"))
    parameters_warn_of_indices(setup->system->parameters.views, named, job, "the system's field");

  coordinates described;
  coordinates_read(&described, job, "cns", part, &setup->system->parameters);
  if (!options_check(job, err))
    return false;
  if (!memory_claim(setup->memory, (double)part->count * SPACE_BYTES_PER_VALUE,
                    "search a smaller field", err))
    return false;
  add_coordinates(self, &described, setup->start);
  return options_check(job, err);
}

void space_destroy(search_space *self) {
  free(self->axes);
  free(self->branches);
  free(self->choice_positions);
  free(self->choice_counts);
  free(self->start[NUMBERS]);
  free(self->start[CHOICES]);
  free(self->spread);
  free(self->is_open);
  free(self->start_values);
}
