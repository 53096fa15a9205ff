#include "space/parameters.h"

#include "space/axis.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

parameter parameter_of_kind(int kind) {
  dsml_kind shown = kind == KIND_LOG_INTEGER   ? DSML_INTEGER
                    : kind == KIND_PERIODIC    ? DSML_REAL
                    : kind == KIND_CATEGORICAL ? DSML_CATEGORICAL
                                               : (dsml_kind)kind;
  return (parameter){{.size = sizeof(dsml_parameter), .kind = shown},
                     .start = NAN,
                     .spread = NAN,
                     .lower = -INFINITY,
                     .upper = INFINITY,
                     .value = NAN,
                     .is_log = kind == DSML_LOG || kind == KIND_LOG_INTEGER,
                     .is_periodic = kind == KIND_PERIODIC};
}

double parameter_wrap(const parameter *self, double value) {
  if (!self->is_periodic || !(self->lower < self->upper))
    return value;
  axis along = axis_periodic(0, self->lower, self->upper, 0);
  return axis_wrap(&along, value);
}

void parameters_destroy(parameter_list *self) {
  for (size_t i = 0; i < self->count; i++) {
    free((void *)self->items[i].public.choices);
    free((void *)self->items[i].public.choice_types);
    free((void *)self->items[i].public.choice_numbers);
    for (size_t c = 0; c < self->items[i].condition_count; c++)
      free(self->items[i].conditions[c].allows);
    free(self->items[i].conditions);
  }
  free(self->items);
  free(self->views);
}

void parameters_warn_of_indices(const dsml_parameter *const *list, size_t count, options *job,
                                const char *holder) {
  for (size_t i = 0; i < count; i++) {
    bool has_text = false, differs = false;
    for (size_t c = 0; c < list[i]->choice_count; c++) {
      has_text |= list[i]->choice_types[c] == DSML_CHOICE_TEXT;
      differs |= list[i]->choice_numbers[c] != (double)c;
    }
    if (has_text && list[i]->choice_count == 1)
      options_warn(job, "%s holds 0 for %s, which is held still at a text", holder, list[i]->name);
    else if (differs && !has_text)
      options_warn(job,
                   "%s holds the index of the choice for %s, from 0, and not the value that is "
                   "recorded; if that is meant, put the choices in quotes",
                   holder, list[i]->name);
  }
}

size_t parameter_find_choice(const dsml_parameter *named, const char *text) {
  size_t index = 0;
  while (index < named->choice_count && strcmp(named->choices[index], text) != 0)
    index++;
  return index;
}

short_text parameter_number_text(const dsml_parameter *named, double value) {
  if (named->kind != DSML_INTEGER || !(fabs(value) <= 0x1p63))
    return typed_real_text(value);
  short_text result;
  snprintf(result.text, sizeof result.text, "%.0f", value + 0.0);
  return result;
}
