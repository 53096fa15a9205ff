#include "algorithm/coordinates.h"

static number_list read_list(const coordinates *self, const char *key, const char *help) {
  number_list list = {.key = key};
  options_reals(self->job, key, &list.count, help);
  if (options_has(self->job, key) && list.count != 1 && list.count != self->part->count)
    options_reject(self->job, key,
                   "has %zu numbers; give one, or one for each of the %zu in \"%s\"", list.count,
                   self->part->count, self->part->name);
  if (list.count) {
    const setting_value *given = &settings_find(self->job->given, key)->value;
    list.items = given->type == VALUE_LIST ? given->items : given;
  }
  return list;
}

void coordinates_read(coordinates *self, options *job, const char *table, const field *part,
                      const parameter_list *named) {
  *self = (coordinates){job, part, named, .continues = options_has(job, "start.from")};
  self->mean =
      read_list(self, options_key(job, "%s.mean", table),
                "where a search begins, or a normal prior's mean: one number, or one for each "
                "coordinate; by default the field's starting value, or the middle of the bounds");
  self->sigma = read_list(
      self, options_key(job, "%s.sigma", table),
      "the first standard deviation, or the prior's; 0 in a list holds a coordinate still");
  self->lower =
      read_list(self, options_key(job, "%s.lower", table), "the least value; -inf leaves it open");
  self->upper = read_list(self, options_key(job, "%s.upper", table), "the greatest value");
  self->kind_key = options_key(job, "%s.kind", table);
  if (!named->count)
    self->kind = options_choice(job, self->kind_key, NUMBER_KINDS, DSML_REAL,
                                "the kind of every coordinate");
}

/* `own` stands if it is finite. Otherwise it is what there is without the list, and tells the side
 * of a bound. */
static double fill(number_list *list, size_t position, double own) {
  if (isfinite(own) || !list->count)
    return own;
  list->is_used = true;
  const setting_value *given = &list->items[list->count > 1 ? position : 0];
  return isnan(own) ? given->real : value_bound(given, -own);
}

void coordinates_reject(const coordinates *self, size_t position, const char *word, const char *key,
                        const char *fault) {
  options *job = self->job;
  if (!self->named->count) {
    options_reject(job, key, "%s (coordinate %zu)", fault, position);
    return;
  }
  const char *name = self->named->views[position]->name;
  const char *own_key = options_key(job, "parameters.%s.%s", name, word);
  if (options_has(job, own_key))
    options_reject(job, own_key, "%s", fault);
  else if (options_has(job, key))
    options_reject(job, key, "%s (parameter %s)", fault, name);
  else
    options_reject(job, options_key(job, "parameters.%s", name), "%s", fault);
}

static void check(const coordinates *self, const parameter *own, size_t position) {
  const double largest = 1e100; /* so that squares stay finite */
  bool may_hold =
      self->sigma.count > 1 || (self->named->count && self->named->items[position].spread == 0);
  if (!(own->lower <= own->upper) || own->lower == INFINITY || own->upper == -INFINITY)
    coordinates_reject(self, position, "", self->upper.count ? self->upper.key : self->lower.key,
                       "must leave lower below upper");
  else if (own->is_periodic && !(own->upper - own->lower < largest))
    coordinates_reject(self, position, "kind", self->kind_key,
                       "needs lower and upper, which are one period apart, and by less than 1e100");
  else if (own->spread > largest || (own->spread < 1 / largest && !(own->spread == 0 && may_hold)))
    coordinates_reject(self, position, "spread", self->sigma.key,
                       "must be above 0, from 1e-100 to 1e100");
  else if (fabs(own->start) > largest)
    coordinates_reject(self, position, "start", self->mean.key, "must be from -1e100 to 1e100");
  else if (own->start < own->lower || own->start > own->upper)
    coordinates_reject(self, position, "start", self->mean.key, "must lie between lower and upper");
  else if (own->is_log && (own->start <= 0 || own->upper <= 0))
    coordinates_reject(self, position, "", own->start <= 0 ? self->mean.key : self->upper.key,
                       "must be above 0 on a log scale");
  else if (own->public.kind == DSML_INTEGER && (own->lower >= 0x1p63 || own->upper < -0x1p63))
    coordinates_reject(self, position, own->lower > 0 ? "lower" : "upper",
                       own->lower > 0 ? self->lower.key : self->upper.key,
                       "leaves no integer that 64 bits can hold");
}

static void fill_number(coordinates *self, parameter *own, size_t position) {
  own->lower = fill(&self->lower, position, own->lower);
  own->upper = fill(&self->upper, position, own->upper);
  if (own->public.kind == DSML_INTEGER) {
    own->lower = ceil(own->lower);
    own->upper = floor(own->upper);
    own->step = fmax(own->step, 1);
  }
  if (own->lower == own->upper) {
    own->value = own->lower;
    return;
  }
  own->start = parameter_wrap(own, fill(&self->mean, position, own->start));
  own->spread = fill(&self->sigma, position, own->spread);
}

parameter coordinates_describe(coordinates *self, size_t position, double present) {
  parameter own = self->named->count ? self->named->items[position] : parameter_of_kind(self->kind);
  if (!isnan(own.value))
    return own;
  bool is_choice = own.public.kind == DSML_CATEGORICAL;
  if (!is_choice)
    fill_number(self, &own, position);
  if (self->continues && isnan(own.start) && isnan(own.value) &&
      (own.is_log ? present > 0 : !isnan(present))) {
    own.start = fmin(fmax(is_choice ? round(present) : parameter_wrap(&own, present), own.lower),
                     own.upper);
    self->takes_that_over = true;
  }
  if (!is_choice)
    check(self, &own, position);
  return own;
}

void coordinates_warn_of_unused(const coordinates *self) {
  const number_list lists[] = {self->mean, self->sigma, self->lower, self->upper};
  for (size_t i = 0; i < COUNT_OF(lists); i++)
    if (!lists[i].is_used)
      options_warn_unused(self->job, lists[i].key,
                          "here, since every parameter has its own, has choices or is held still");
  if (self->continues && !self->takes_that_over)
    options_warn(self->job,
                 "the search does not begin at the answer of start.from, since the job gives every "
                 "value of \"%s\" a start of its own",
                 self->part->name);
}
