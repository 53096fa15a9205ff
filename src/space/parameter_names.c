#include "space/parameter_names.h"

#include "base/memory.h"
#include "base/text.h"
#include "space/parameters.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const own_keys[] = {"kind", "start", "spread", "lower",  "upper",
                                       "step", "log",   "value",  "choices"};
/* Other tools' words. As parameters, they would turn a = {min = 0, max = 1} into two constants. */
static const char *const foreign_keys[] = {
    "min",  "max",     "minimum", "maximum", "low",   "high",   "lo",      "hi",
    "lb",   "ub",      "bounds",  "range",   "type",  "values", "options", "default",
    "init", "initial", "mean",    "sigma",   "fixed", "from",   "to",      "distribution"};

static bool is_among(const char *word, const char *const *words, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (strcasecmp(word, words[i]) == 0)
      return true;
  return false;
}

static bool is_meant_as_key(const char *word) {
  for (size_t i = 0; i < COUNT_OF(own_keys); i++)
    if (strlen(word) > 3 && text_distance(word, own_keys[i]) <= 1)
      return true;
  return is_among(word, foreign_keys, COUNT_OF(foreign_keys));
}

/* The last part of a setting that is directly within the table of that name; otherwise NULL. */
static const char *word_within(const setting *item, const char *name, size_t length) {
  const char *path = key_within(item->key, "parameters");
  bool is_within = path && !item->has_quoted_dot && strncmp(path, name, length) == 0 &&
                   path[length] == '.' && !strchr(path + length + 1, '.');
  return is_within ? path + length + 1 : NULL;
}

static bool may_be_key(const setting *item) {
  return item->value.type != VALUE_TABLE && !item->replaces_table && !item->has_quoted_dot;
}

/* Whether NAME.when is, or begins, a name in quotes. */
static bool is_quoted(const setting_list *given, const char *key) {
  const setting *own = settings_find(given, key);
  for (size_t i = 0; !own && i < given->count; i++)
    if (given->items[i].has_quoted_dot && key_within(given->items[i].key, key))
      return true;
  return own && own->has_quoted_dot;
}

/* The name whose `when` a setting is, or is within; otherwise NULL. A run that began with a
 * parameter of such a name, which once needed no quotes, keeps it. */
static const char *owner_of_when(options *job, const setting *item) {
  const char *path = key_within(item->key, "parameters"), *word = ".when";
  for (const char *dot = path; dot && (dot = strcasestr(dot, word)); dot++) {
    const char *end = dot + strlen(word);
    if (*end && *end != '.')
      continue;
    const char *key = options_key(job, "%.*s", (int)(end - item->key), item->key);
    if (!is_quoted(job->given, key) && !(job->began_with && is_quoted(job->began_with, key)))
      return options_key(job, "%.*s", (int)(dot - path), path);
  }
  return NULL;
}

/* As with `when`, a run that began with a held parameter of this name keeps it. */
static bool names_prior(options *job, const setting *item) {
  const char *dot = strrchr(item->key, '.');
  return may_be_key(item) && strcasecmp(dot, ".prior") == 0 &&
         !(job->began_with && is_quoted(job->began_with, item->key));
}

/* Whether a table describes one parameter, and is not a group of them. */
static bool is_parameter_table(options *job, const char *name, size_t length) {
  const setting_list *given = job->given;
  bool is_empty = true, has_parameter = false, has_slip = false;
  for (const setting *item = given->items; item < given->items + given->count; item++) {
    const char *word = word_within(item, name, length);
    if (!word || owner_of_when(job, item))
      continue;
    if (names_prior(job, item) ||
        (may_be_key(item) && is_among(word, own_keys, COUNT_OF(own_keys))))
      return true;
    is_empty = false;
    has_parameter |= !may_be_key(item);
    has_slip = has_slip || is_meant_as_key(word);
  }
  return is_empty || (has_slip && !has_parameter);
}

static parameter_name *entry_of(parameter_name *names, size_t *count, const char *name) {
  for (size_t i = *count; i-- > 0;)
    if (strcmp(names[i].name, name) == 0)
      return &names[i];
  names[*count].name = name;
  return &names[(*count)++];
}

parameter_name *parameter_names(options *job, size_t *count) {
  const setting_list *given = job->given;
  parameter_name *names = allocate(given->count, sizeof *names);
  const char *table = ""; /* of the last value, since the next is usually in the same */
  bool is_parameter = false;
  *count = 0;
  for (const setting *item = given->items; item < given->items + given->count; item++) {
    const char *path = key_within(item->key, "parameters"), *dot = path ? strrchr(path, '.') : NULL;
    if (!path)
      continue;
    const char *owner = owner_of_when(job, item);
    if (owner) {
      bool is_value =
          item->value.type != VALUE_TABLE && strcasecmp(path + strlen(owner), ".when") == 0;
      if (is_value || !is_parameter_table(job, owner, strlen(owner)))
        options_reject(job, item->key, "is not a parameter's condition: " WHEN_ADVICE);
      else
        entry_of(names, count, owner)->has_when = true;
      continue;
    }
    if (item->value.type == VALUE_TABLE) {
      if (is_parameter_table(job, path, strlen(path)))
        entry_of(names, count, path);
      continue;
    }
    bool is_inner = dot && may_be_key(item);
    if (is_inner && !word_within(item, table, strlen(table))) {
      table = options_key(job, "%.*s", (int)(dot - path), path);
      is_parameter = is_parameter_table(job, table, strlen(table));
    }
    if (is_inner && is_parameter) {
      parameter_name *own = entry_of(names, count, table);
      own->has_keys = true;
      own->has_prior |= names_prior(job, item);
    } else {
      entry_of(names, count, path)->plain = item;
    }
  }
  return names;
}
