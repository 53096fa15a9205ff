#include "space/conditions.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

typedef enum { UNREAD, BEING_READ, READ } progress;

typedef struct {
  parameter_list *list;
  options *job;
  progress *progress; /* per parameter */
} reader;

static bool is_numeric(const setting_value *given) {
  return given->type == VALUE_INTEGER || given->type == VALUE_REAL;
}

/* 1 is 1.0, and is neither true nor "1". */
static bool is_choice_of(const dsml_parameter *named, size_t index, const setting_value *given) {
  dsml_choice_type type = named->choice_types[index];
  if (type == DSML_CHOICE_TEXT)
    return given->type == VALUE_TEXT && strcmp(given->text, named->choices[index]) == 0;
  if (type == DSML_CHOICE_FLAG)
    return given->type == VALUE_FLAG && (double)given->integer == named->choice_numbers[index];
  if (type == DSML_CHOICE_INTEGER && given->type == VALUE_INTEGER)
    return given->integer == strtoll(named->choices[index], NULL, 10);
  return is_numeric(given) && given->real == named->choice_numbers[index];
}

/* Two conditions on one parameter become one. Returns false if they leave it no choice. */
static bool add_condition(parameter *self, condition added) {
  condition *own = self->conditions;
  while (own < self->conditions + self->condition_count && own->position != added.position)
    own++;
  if (own == self->conditions + self->condition_count) {
    own = APPEND(self->conditions, self->condition_count);
    *own = (condition){added.position, added.count, allocate(added.count, sizeof(bool))};
    memset(own->allows, true, own->count);
  }
  bool any = !own->count;
  for (size_t k = 0; k < added.count; k++)
    any |= own->allows[k] &= added.allows[k];
  return any;
}

/* Marks the choices that a setting names. Returns whether one is the value that is held. A
 * parameter that is held without a list of choices has nothing to check a value against. */
static bool read_values(const parameter *other, const setting *item, options *job, bool *allows) {
  const dsml_parameter *named = &other->public;
  const setting_value *given = &item->value;
  size_t count = given->type == VALUE_LIST ? given->count : 1;
  bool has_list = options_has(job, options_key(job, "parameters.%s.choices", named->name));
  bool has_held = false;
  if (!count)
    options_reject(job, item->key, "must be one value, or a list of one or more");
  for (size_t i = 0; i < count; i++) {
    const setting_value *value = given->type == VALUE_LIST ? &given->items[i] : given;
    bool is_known = !has_list && value->type != VALUE_LIST && value->type != VALUE_TABLE;
    has_held |= !named->choice_count && is_numeric(value) && value->real == other->value;
    for (size_t k = 0; k < named->choice_count; k++)
      if (is_choice_of(named, k, value)) {
        is_known = allows[k] = true;
        has_held |= (double)k == other->value;
      }
    char *text = NULL;
    value_append_typed(&text, value);
    if (!is_known)
      options_reject(job, item->key, "has %.80s, which is none of the choices of %s", text,
                     named->name);
    free(text);
  }
  return has_held;
}

static void read_when(const reader *in, size_t index);

static void read_condition(const reader *in, parameter *self, const setting *item,
                           const char *name) {
  size_t position = 0;
  while (position < in->list->count && strcmp(in->list->views[position]->name, name) != 0)
    position++;
  if (position == in->list->count) {
    options_reject(in->job, item->key,
                   "names no parameter. A condition is on a choice: " WHEN_ADVICE);
    return;
  }
  const parameter *other = &in->list->items[position];
  condition added = {position, other->public.choice_count};
  if (!added.count && isnan(other->value))
    options_reject(in->job, item->key, "needs %s to have choices, as in choices = [1, 2, 3]", name);
  if (in->progress[position] == BEING_READ)
    options_reject(in->job, item->key, "makes %s depend on itself", name);
  read_when(in, position);
  if (in->job->failed)
    return;
  added.allows = allocate(added.count, sizeof(bool));
  bool has_held = read_values(other, item, in->job, added.allows), is_possible = true;
  if (isnan(other->value))
    is_possible = add_condition(self, added);
  else if (!has_held)
    add_condition(self, (condition){position});
  for (size_t i = 0; i < other->condition_count; i++)
    is_possible &= add_condition(self, other->conditions[i]);
  if (!is_possible)
    options_reject(in->job, item->key, "contradicts another condition, so %s would never matter",
                   self->public.name);
  free(added.allows);
}

/* It is resolved as one inline table, since a heading under [parameters] names a parameter. */
static void read_when(const reader *in, size_t index) {
  parameter *self = &in->list->items[index];
  if (!self->has_when || in->progress[index] != UNREAD)
    return;
  in->progress[index] = BEING_READ;
  options *job = in->job;
  const char *key = options_key(job, "parameters.%s.when", self->public.name);
  size_t length = strlen(self->public.name);
  char *resolved = NULL;
  options_value(job, key,
                "a table of the choices under which it matters: a value or a list for each");
  for (const setting *item = job->given->items; item < job->given->items + job->given->count;
       item++) {
    const char *name = key_within(item->key, key);
    if (!name || item->value.type == VALUE_TABLE ||
        strncmp(key_within(item->key, "parameters"), self->public.name, length) != 0)
      continue;
    options_value(job, item->key, "");
    options_resolve(job, item->key, NULL);
    read_condition(in, self, item, name);
    bool is_list = item->value.type == VALUE_LIST;
    text_append(&resolved, resolved ? ", " : "{ ");
    text_append_quoted(&resolved, name);
    text_append(&resolved, is_list ? " = " : " = [");
    value_append_typed(&resolved, &item->value);
    text_append(&resolved, "%s", is_list ? "" : "]");
  }
  if (resolved)
    text_append(&resolved, " }");
  options_resolve(job, key, resolved ? &(setting_value){VALUE_TABLE, .text = resolved} : NULL);
  self->has_when = resolved;
  free(resolved);
  in->progress[index] = READ;
}

void conditions_read(parameter_list *list, options *job) {
  reader in = {list, job, allocate(list->count, sizeof(progress))};
  for (size_t i = 0; i < list->count; i++)
    read_when(&in, i);
  free(in.progress);
}
