/* Building the search space from the job. */
#include "algo/cns/space.h"
#include "base/text.h"

#include <stdlib.h>

typedef struct {
  const char *key;
  const double *values;
  size_t count;
} number_list;

typedef struct {
  options *job;
  dsml_kind kind;
  bool continues; /* whether the starting state is another run's answer */
  number_list mean, sigma, lower, upper;
} shared_keys;

static bool is_real(const field *part) {
  return part->type == DSML_F64 || part->type == DSML_F32;
}

/* An objective's first field is its argument. A dynamical system's could be anything. */
static int choose_field(const simulator *system, options *job) {
  bool evident = system->field_count == 1 || !(system->table.step || system->table.advance);
  const char *name = options_text(job, "cns.field", evident ? system->fields[0].name : NULL,
                                  "the field of the starting state to search");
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

static number_list read_list(options *job, const char *key, const field *part, const char *help) {
  number_list list = {.key = key};
  list.values = options_reals(job, key, &list.count, help);
  if (options_has(job, key) && list.count != 1 && list.count != part->count)
    options_reject(job, key, "has %zu numbers; give one, or one for each of the %zu in \"%s\"",
                   list.count, part->count, part->name);
  return list;
}

static double item(const number_list *list, size_t position, double fallback) {
  return list->count ? list->values[list->count > 1 ? position : 0] : fallback;
}

/* A coordinate as the job gives it: its own table where it has one, else the cns keys. */
static parameter describe(const shared_keys *keys, const parameter *named, size_t position) {
  parameter own = named ? *named : (parameter){{.kind = keys->kind}, NAN, NAN, -INFINITY, INFINITY};
  own.start = isnan(own.start) ? item(&keys->mean, position, NAN) : own.start;
  own.spread = isnan(own.spread) ? item(&keys->sigma, position, NAN) : own.spread;
  own.lower = isinf(own.lower) ? item(&keys->lower, position, -INFINITY) : own.lower;
  own.upper = isinf(own.upper) ? item(&keys->upper, position, INFINITY) : own.upper;
  if (own.public.kind == DSML_INTEGER) {
    own.lower = ceil(own.lower);
    own.upper = floor(own.upper);
  }
  return own;
}

static void check(const parameter *own, const shared_keys *keys, size_t position) {
  const double largest = 1e100; /* so that squares stay finite */
  const char *key = NULL, *fault = NULL, *word = NULL;
  bool on_log_scale = own->public.kind == DSML_LOG;
  if (!(own->lower < own->upper))
    key = keys->upper.count ? "cns.upper" : "cns.lower", fault = "must leave lower below upper";
  else if (own->spread <= 0 || own->spread > largest || own->spread < 1 / largest)
    key = "cns.sigma", word = "spread", fault = "must be above 0, from 1e-100 to 1e100";
  else if (fabs(own->start) > largest)
    key = "cns.mean", word = "start", fault = "must be from -1e100 to 1e100";
  else if (own->start < own->lower || own->start > own->upper)
    key = "cns.mean", word = "start", fault = "must lie between lower and upper";
  else if (on_log_scale && (own->start <= 0 || own->upper <= 0))
    key = own->start <= 0 ? "cns.mean" : "cns.upper", fault = "must be above 0 on a log scale";
  if (!fault)
    return;
  const char *name = own->public.name;
  const char *own_key = name && word ? options_key(keys->job, "parameters.%s.%s", name, word) : key;
  if (options_has(keys->job, own_key) && own_key != key)
    options_reject(keys->job, own_key, "%s", fault);
  else if (name)
    options_reject(keys->job, key, "%s (parameter %s)", fault, name);
  else
    options_reject(keys->job, key, "%s (coordinate %zu)", fault, position);
}

static axis axis_of(const parameter *own, size_t position) {
  axis along = {position, own->public.kind, own->lower, own->upper, own->lower, own->upper, 0};
  if (along.kind == DSML_LOG) {
    along.low = own->lower > 0 ? log(own->lower) : -INFINITY;
    along.high = log(own->upper);
  } else if (along.kind == DSML_INTEGER) {
    along.low -= 0.5;
    along.high += 0.5;
  }
  return along;
}

/* A system's own starting value stands if it is inside the bounds. Named parameters have none. */
static double default_start(const axis *along, double present, double spread, bool named) {
  double x = along->kind != DSML_LOG ? present : present > 0 ? log(present) : NAN;
  bool boxed = isfinite(along->high - along->low);
  if (!(x > along->low && x < along->high) || (named && boxed && present == 0))
    x = boxed ? along->low / 2 + along->high / 2
              : fmin(fmax(0, along->low + spread), along->high - spread);
  return x;
}

static void add_axis(search_space *self, const parameter *own, size_t position, double present) {
  size_t i = self->counts[NUMBERS]++;
  axis *along = &self->axes[i];
  *along = axis_of(own, position);
  double range = along->high - along->low, spread = own->spread;
  if (isnan(spread))
    spread = range < 1e100 ? range / 4 : 1;
  spread = self->spread[i] = fmin(spread, range / 3);
  along->margin = along->kind == DSML_INTEGER ? 0 : fmin(range / 20, spread / 4);

  double start = own->start;
  if (isnan(start)) {
    start = default_start(along, present, spread, own->public.name);
    start = along->kind == DSML_LOG ? exp(start) : start;
  }
  self->start[NUMBERS][i] = axis_coordinate(along, fmin(fmax(start, own->lower), own->upper));
  self->points *= along->kind == DSML_INTEGER ? along->upper - along->lower + 1 : INFINITY;
  self->integers += along->kind == DSML_INTEGER;
  self->plain &= along->kind == DSML_REAL && isinf(along->low) && isinf(along->high);
}

static void add_choice(search_space *self, const parameter *own, size_t position) {
  size_t i = self->counts[CHOICES]++;
  self->choice_positions[i] = position;
  self->choice_counts[i] = own->public.choice_count;
  self->start[CHOICES][i] = own->start;
  self->points *= (double)own->public.choice_count;
  self->plain = false;
}

static void add_coordinates(search_space *self, const shared_keys *keys,
                            const algorithm_setup *setup) {
  const field *part = self->field;
  const parameter_list *names = &setup->system->parameters;
  self->axes = allocate(part->count, sizeof *self->axes);
  self->start[NUMBERS] = allocate(part->count, sizeof(double));
  self->spread = allocate(part->count, sizeof(double));
  self->start[CHOICES] = allocate(names->count, sizeof(double));
  self->choice_positions = allocate(names->count, sizeof(size_t));
  self->choice_counts = allocate(names->count, sizeof(size_t));
  self->plain = part->type == DSML_F64;
  for (size_t i = 0; i < part->count && !keys->job->failed; i++) {
    const parameter *named = names->count ? &names->items[i] : NULL;
    double present = type_read(part->type, (const char *)setup->start + part->offset, i);
    bool is_choice = named && named->public.kind == DSML_CATEGORICAL;
    parameter own = is_choice ? *named : describe(keys, named, i);
    if (keys->continues && isnan(own.start) && (own.public.kind != DSML_LOG || present > 0))
      own.start = fmin(fmax(is_choice ? round(present) : present, own.lower), own.upper);
    if (is_choice) {
      add_choice(self, &own, i);
    } else {
      check(&own, keys, i);
      add_axis(self, &own, i, present);
    }
  }
}

bool space_read(search_space *self, algorithm_setup *setup, error *err) {
  options *job = setup->job;
  *self = (search_space){.field_index = choose_field(setup->system, job), .points = 1};
  if (self->field_index < 0)
    return options_check(job, err);
  const field *part = self->field = &setup->system->fields[self->field_index];
  size_t named = setup->system->parameters.count;
  if (named && named != part->count)
    options_reject(job, "parameters", "names %zu, but the field \"%s\" of %s holds %zu values",
                   named, part->name, setup->system->table.name, part->count);
  setup->parameter_field = setup->point_field = self->field_index;

  shared_keys keys = {.job = job, .continues = options_has(job, "start.from")};
  keys.mean = read_list(job, "cns.mean", part, "where the search begins");
  keys.sigma = read_list(job, "cns.sigma", part, "the first standard deviation");
  keys.lower = read_list(job, "cns.lower", part, "the least value");
  keys.upper = read_list(job, "cns.upper", part, "the greatest value");
  if (!named)
    keys.kind = (dsml_kind)options_choice(job, "cns.kind", "real|log|integer", DSML_REAL,
                                          "the kind of every coordinate");
  if (!options_check(job, err))
    return false;
  if (!memory_claim(setup->memory, (double)part->count * (sizeof(axis) + 8 * sizeof(double)),
                    "search a smaller field", err))
    return false;
  add_coordinates(self, &keys, setup);
  return options_check(job, err);
}

void space_destroy(search_space *self) {
  free(self->axes);
  free(self->choice_positions);
  free(self->choice_counts);
  free(self->start[NUMBERS]);
  free(self->start[CHOICES]);
  free(self->spread);
}
