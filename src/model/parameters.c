#include "model/parameters.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  options *job;
  const char *table;
} reader;

static const char *key_of(const reader *in, const char *word) {
  return options_key(in->job, "%s.%s", in->table, word);
}

static void read_choices(parameter *self, const reader *in) {
  const char *key = key_of(in, "choices");
  size_t count;
  const char *const *choices = options_texts(in->job, key, &count, "the values it can take");
  if (count < 2)
    options_reject(in->job, key, "must list at least two values");
  self->public.choices = choices;
  self->public.choice_count = count;
  self->lower = 0;
  self->upper = (double)count - 1;

  size_t starts;
  const char *const *start =
      options_texts(in->job, key_of(in, "start"), &starts, "the choice to favour at first");
  for (size_t i = 0; i < count; i++) {
    if (starts == 1 && strcmp(*start, choices[i]) == 0)
      self->start = (double)i;
    for (size_t j = 0; j < i; j++)
      if (strcmp(choices[i], choices[j]) == 0)
        options_reject(in->job, key, "lists \"%s\" twice", choices[i]);
  }
  if (starts && isnan(self->start))
    options_reject(in->job, key_of(in, "start"), "must be one of the choices");
}

static double read_number(const parameter *self, const reader *in, const char *word,
                          const char *help) {
  const char *key = key_of(in, word);
  double number = options_real(in->job, key, NAN, -INFINITY, INFINITY, help);
  if (self->public.kind == DSML_LOG && number <= 0)
    options_reject(in->job, key, "must be above 0 on a log scale");
  if (self->public.kind == DSML_INTEGER && isfinite(number) && number != floor(number))
    options_reject(in->job, key, "must be a whole number for an integer parameter");
  return number;
}

static void read_range(parameter *self, const reader *in) {
  self->start = read_number(self, in, "start", "where the search begins");
  self->lower = fmax(read_number(self, in, "lower", "the least value"), -INFINITY);
  self->upper = fmin(read_number(self, in, "upper", "the greatest value"), INFINITY);
  self->spread = options_real(in->job, key_of(in, "spread"), NAN, 0, INFINITY,
                              "the first standard deviation; of the natural log on a log scale");
  if (self->spread == 0)
    options_reject(in->job, key_of(in, "spread"), "must be above 0");
  if (self->lower >= self->upper)
    options_reject(in->job, key_of(in, "upper"), "must be above lower");
  if (self->start < self->lower || self->start > self->upper)
    options_reject(in->job, key_of(in, "start"), "must lie between lower and upper");
}

void parameters_read(parameter_list *self, options *job) {
  const char *const *names = options_children(job, "parameters", &self->count);
  self->items = allocate(self->count, sizeof(parameter));
  self->views = allocate(self->count, sizeof(dsml_parameter *));
  for (size_t i = 0; i < self->count; i++) {
    parameter *item = &self->items[i];
    reader in = {job, options_key(job, "parameters.%s", names[i])};
    *item = (parameter){{.size = sizeof item->public, .name = names[i]}, NAN, NAN, NAN, NAN};
    self->views[i] = &item->public;
    int usual = options_has(job, key_of(&in, "choices")) ? DSML_CATEGORICAL : DSML_REAL;
    item->public.kind = (dsml_kind)options_choice(
        job, key_of(&in, "kind"), "real|log|integer|categorical", usual, "the kind of value");
    if (item->public.kind == DSML_CATEGORICAL)
      read_choices(item, &in);
    else
      read_range(item, &in);
  }
}

void parameters_destroy(parameter_list *self) {
  free(self->items);
  free(self->views);
}
