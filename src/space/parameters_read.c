/* Reading [parameters] from the job. */
#include "base/memory.h"
#include "space/conditions.h"
#include "space/parameter_names.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
  options *job;
  const char *table;
  const char *held_key; /* NAME or NAME.value, whichever has `held` */
  const setting_value *held;
} reader;

static const char *key_of(const reader *in, const char *word) {
  return options_key(in->job, "%s.%s", in->table, word);
}

static bool is_number(const setting_value *given) {
  return (given->type == VALUE_INTEGER || given->type == VALUE_REAL) && isfinite(given->real);
}

static bool is_choice(const setting_value *given) {
  return given->type != VALUE_TABLE && given->type != VALUE_LIST && !isnan(given->real);
}

static const char *choice_text(options *job, const setting_value *given) {
  if (given->type == VALUE_TEXT)
    return given->text;
  char *text = NULL;
  value_append_typed(&text, given);
  const char *kept = options_key(job, "%s", text);
  free(text);
  return kept;
}

static void set_choices(parameter *self, options *job, const setting_value *items, size_t count) {
  const char **texts = allocate(count + 1, sizeof *texts);
  dsml_choice_type *types = allocate(count, sizeof *types);
  double *numbers = allocate(count, sizeof *numbers);
  for (size_t i = 0; i < count; i++) {
    value_type type = items[i].type;
    texts[i] = choice_text(job, &items[i]);
    types[i] = type == VALUE_FLAG      ? DSML_CHOICE_FLAG
               : type == VALUE_INTEGER ? DSML_CHOICE_INTEGER
               : type == VALUE_REAL    ? DSML_CHOICE_REAL
                                       : DSML_CHOICE_TEXT;
    numbers[i] = type == VALUE_TEXT   ? NAN
                 : type == VALUE_FLAG ? (double)items[i].integer
                                      : items[i].real;
  }
  self->public.choice_count = count;
  self->public.choices = texts;
  self->public.choice_types = types;
  self->public.choice_numbers = numbers;
  self->lower = 0;
  self->upper = (double)count - 1;
}

static int by_text(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A table of evaluations has only their texts to tell them apart by. */
static void check_distinct(const dsml_parameter *named, const reader *in) {
  size_t count = named->choice_count;
  const char **sorted = allocate(count, sizeof *sorted);
  memcpy(sorted, named->choices, count * sizeof *sorted);
  qsort(sorted, count, sizeof *sorted, by_text);
  for (size_t i = 1; i < count && !in->job->failed; i++)
    if (strcmp(sorted[i - 1], sorted[i]) == 0)
      options_reject(in->job, key_of(in, "choices"), "lists \"%s\" twice", sorted[i]);
  free(sorted);
}

/* A list that has other words too, such as "auto", is more likely meant as texts. */
static void warn_of_quoted_flags(const dsml_parameter *named, const reader *in) {
  bool has_false = false;
  for (size_t i = 0; i < named->choice_count; i++) {
    bool is_false = strcasecmp(named->choices[i], "false") == 0;
    if (!is_false && strcasecmp(named->choices[i], "true") != 0)
      return;
    has_false |= is_false && named->choice_types[i] == DSML_CHOICE_TEXT;
  }
  if (has_false)
    options_warn(in->job,
                 "%s has \"false\" as a text, which Python takes for true; for a bool, write it "
                 "without quotes",
                 in->table);
}

/* By its text, or else by its number, so that 1 finds 1.0. */
static double index_of(const dsml_parameter *named, const reader *in, const char *key,
                       const setting_value *given) {
  if (given->type == VALUE_LIST && given->count == 1)
    given = given->items;
  size_t count = named->choice_count,
         index = parameter_find_choice(named, choice_text(in->job, given));
  for (size_t i = 0; index == count && is_number(given) && i < count; i++)
    if (named->choice_types[i] != DSML_CHOICE_FLAG && named->choice_numbers[i] == given->real &&
        fabs(given->real) < 0x1p53)
      index = i;
  if (index == count)
    options_reject(in->job, key, "must be one of the choices");
  return (double)index;
}

static void read_choices(parameter *self, const reader *in) {
  static const setting_value flags[] = {{VALUE_FLAG, 0}, {VALUE_FLAG, 1}};
  const char *key = key_of(in, "choices");
  const setting_value *given =
      options_value(in->job, key, "the values that it can take: flags, numbers or texts");
  bool is_flag = !given && in->held && in->held->type == VALUE_FLAG;
  const setting_value *items = is_flag ? flags : !given ? in->held : given->items;
  size_t count = is_flag ? 2 : !given ? in->held != NULL : given->count;
  if (!count)
    options_reject(in->job, key, "must list the values, as in [\"relu\", \"tanh\"] or [16, 64]");
  for (size_t i = 0; i < count && !in->job->failed; i++)
    if (!is_choice(&items[i]))
      options_reject(in->job, key, "must list texts in quotes, numbers, true or false");
  set_choices(self, in->job, items, count);
  check_distinct(&self->public, in);
  if (options_has(in->job, "system.python"))
    warn_of_quoted_flags(&self->public, in);

  const setting_value *start =
      options_value(in->job, key_of(in, "start"), "the choice to favour at first");
  if (start)
    self->start = index_of(&self->public, in, key_of(in, "start"), start);
  if (in->held)
    self->value = index_of(&self->public, in, in->held_key, in->held);
  else if (count == 1)
    self->value = 0;
}

static void check_number(const parameter *self, const reader *in, const char *key, double number) {
  if (self->is_log && number <= 0)
    options_reject(in->job, key, "must be above 0 on a log scale");
  if (self->public.kind == DSML_INTEGER && isfinite(number) && number != floor(number))
    options_reject(in->job, key, "must be a whole number for an integer parameter");
}

/* `inward` is the side to take where a double cannot hold the number. */
static double read_number(const parameter *self, const reader *in, const char *word, double inward,
                          const char *help) {
  const char *key = key_of(in, word);
  double number = options_real(in->job, key, NAN, -INFINITY, INFINITY, help);
  check_number(self, in, key, number);
  if (isnan(number) || isnan(inward))
    return number;
  return value_bound(&settings_find(in->job->given, key)->value, inward);
}

static void hold_number(parameter *self, const reader *in) {
  const setting_value *held = in->held;
  self->value = parameter_wrap(self, held->real);
  if (!is_number(held))
    options_reject(in->job, in->held_key, "must be a finite number");
  else if (value_bound(held, -INFINITY) != value_bound(held, INFINITY))
    options_reject(in->job, in->held_key,
                   "has more digits than a double can hold; write { choices = [...] } around it");
  else if (self->value < self->lower || self->value > self->upper)
    options_reject(in->job, in->held_key, "must lie between lower and upper");
  check_number(self, in, in->held_key, self->value);
}

static void read_range(parameter *self, const reader *in) {
  self->start = read_number(self, in, "start", NAN,
                            "where it begins, or the choice that gets half of the first draws; by "
                            "default the middle of the bounds");
  self->lower = fmax(read_number(self, in, "lower", INFINITY, "the least value"), -INFINITY);
  self->upper = fmin(read_number(self, in, "upper", -INFINITY, "the greatest value"), INFINITY);
  self->spread =
      options_real(in->job, key_of(in, "spread"), NAN, 0, INFINITY,
                   "the first standard deviation, which on a log scale is of the natural "
                   "logarithm; by default a quarter of the range, or from the start's size");
  double step = read_number(self, in, "step", NAN,
                            "the distance between its values, counted from lower or else from 0");
  self->step = fmax(step, 0);
  if (step <= 0)
    options_reject(in->job, key_of(in, "step"), "must be above 0");
  if (self->lower > self->upper)
    options_reject(in->job, key_of(in, "upper"), "%s",
                   self->upper >= 0x1p53 && nextafter(self->upper, INFINITY) == self->lower
                       ? "leaves no value that a double can hold"
                       : "must be above lower, or equal to it to hold the parameter still");
  if (self->is_periodic && !isfinite(self->upper - self->lower))
    options_reject(in->job, key_of(in, "kind"),
                   "needs lower and upper, which are one period apart");
  self->start = parameter_wrap(self, self->start);
  if (self->start < self->lower || self->start > self->upper)
    options_reject(in->job, key_of(in, "start"), "must lie between lower and upper");
  if (in->held)
    hold_number(self, in);
}

/* NAME = VALUE is short for NAME.value, and is resolved as that. */
static void read_held(reader *in, const parameter_name *named) {
  const char *help = "holds it still; NAME = VALUE is short for this", *key = key_of(in, "value");
  in->held_key = key;
  in->held = options_value(in->job, key, help);
  if (named->plain) {
    in->held_key = in->table;
    in->held = options_value(in->job, in->table, help);
    options_resolve(in->job, in->table, NULL);
    options_resolve(in->job, key, in->held);
    if (named->has_keys && !named->plain->replaces_table)
      options_reject(in->job, in->table,
                     "is held still, and takes no keys; to search it, give it a whole table such "
                     "as { lower = 0, upper = 1 }");
  }
  if (in->held && !is_choice(in->held))
    options_reject(in->job, in->held_key,
                   "must be one value to hold still, or a table such as { lower = 0, upper = 1 } "
                   "or { choices = [16, 64] }");
}

/* `log = true` is another way to write a kind, and is resolved as that kind. */
static int read_kind(const reader *in) {
  /* A value alone shows its own kind. One that holds a range still is of the range's. */
  static const char *const of_range[] = {"lower", "upper", "start", "spread",
                                         "step",  "log",   "prior"};
  const setting_value *held = in->held;
  for (size_t i = 0; held && i < COUNT_OF(of_range); i++)
    held = settings_find(in->job->given, key_of(in, of_range[i])) ? NULL : held;
  const char *key = key_of(in, "kind"), *log_key = key_of(in, "log");
  int usual = settings_find(in->job->given, key_of(in, "choices")) ? KIND_CATEGORICAL
              : !held || held->type == VALUE_REAL                  ? DSML_REAL
              : held->type == VALUE_INTEGER                        ? DSML_INTEGER
                                                                   : KIND_CATEGORICAL;
  int kind =
      options_choice(in->job, key, NUMBER_KINDS "|categorical", usual,
                     "the kind of value; by default \"real\", or \"categorical\" with choices");
  if (kind == KIND_CATEGORICAL)
    return kind;
  bool was_log = parameter_of_kind(kind).is_log;
  bool is_log = options_flag(in->job, log_key, was_log,
                             "turns \"real\" into \"log\", and \"integer\" into \"log-integer\"");
  options_resolve(in->job, log_key, NULL);
  if (was_log && !is_log)
    options_reject(in->job, log_key, "must be true beside a kind on a log scale");
  if (kind == KIND_PERIODIC && is_log)
    options_reject(in->job, log_key, "must be false for a periodic parameter");
  if (was_log || !is_log)
    return kind;
  char *name = kind == DSML_REAL ? "log" : "log-integer";
  options_resolve(in->job, key, &(setting_value){.type = VALUE_TEXT, .text = name});
  return kind == DSML_REAL ? DSML_LOG : KIND_LOG_INTEGER;
}

void parameters_read(parameter_list *self, options *job) {
  parameter_name *names = parameter_names(job, &self->count);
  self->items = allocate(self->count, sizeof(parameter));
  self->views = allocate(self->count, sizeof(dsml_parameter *));
  for (size_t i = 0; i < self->count; i++) {
    parameter *item = &self->items[i];
    reader in = {job, options_key(job, "parameters.%s", names[i].name)};
    read_held(&in, &names[i]);
    *item = parameter_of_kind(read_kind(&in));
    item->public.name = names[i].name;
    item->has_when = names[i].has_when;
    item->has_prior = names[i].has_prior;
    self->views[i] = &item->public;
    if (item->public.kind == DSML_CATEGORICAL)
      read_choices(item, &in);
    else
      read_range(item, &in);
  }
  conditions_read(self, job);
  free(names);
}
