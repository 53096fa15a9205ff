#include "engine/same_job.h"

#include "base/memory.h"
#include "base/text.h"
#include "format/toml.h"
#include "upgrade/upgrade.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  const options *job;
  setting_list then, now; /* both resolved */
  const char *loose_keys;
} comparison;

bool key_alters_computation(const char *key) {
  /* A limit decides whether an evaluation has a score, and never what that is. */
  static const char *const free_keys[] = {"stop",
                                          "checkpoint",
                                          "summary",
                                          "run",
                                          "system.time_limit",
                                          "system.retries",
                                          "system.copy_megabytes",
                                          "system.function"};
  for (size_t i = 0; i < COUNT_OF(free_keys); i++)
    if (key_within(key, free_keys[i]) || strcmp(key, free_keys[i]) == 0)
      return false;
  return true;
}

static bool is_loose(const comparison *self, const char *key) {
  char *lines = text_format("\n%s", self->loose_keys), *line = text_format("\n%s\n", key);
  bool found = strstr(lines, line);
  free(lines);
  free(line);
  return found;
}

/* NAME = VALUE under [parameters] is resolved as NAME.value. */
static bool is_written(const options *job, const char *key) {
  return options_has(job, key) ||
         (key_within(key, "parameters") && strcmp(strrchr(key, '.'), ".value") == 0);
}

/* A default that is new, or newly changed, is not the user's doing. */
static bool may_differ(const comparison *self, const char *key, bool was_set) {
  return is_written(self->job, key) ? !was_set && is_loose(self, key)
                                    : !was_set || is_loose(self, key);
}

static char *shown(const setting *item, bool has_type) {
  char *text = item ? NULL : text_copy("not set");
  if (item)
    (has_type ? value_append_typed : value_append)(&text, &item->value);
  return text;
}

static bool same_value(const comparison *self, const char *key, const setting *then,
                       const setting *now, error *err) {
  /* A model sees the type of a parameter's value. */
  bool has_type = key_within(key, "parameters") && (!*self->loose_keys || !is_loose(self, key));
  char *was = shown(then, has_type), *is = shown(now, has_type);
  bool same = strcmp(was, is) == 0 || may_differ(self, key, then);
  const setting *written = same ? NULL : settings_find(self->job->given, key);
  if (!same)
    error_set(err, STATUS_USAGE, "%s: %s is %.80s, and was %.80s",
              written ? written->origin : self->job->source, key, is, was);
  free(was);
  free(is);
  return same;
}

/* Both jobs have their keys in much the same order, so the search begins where the last ended. */
static const setting *find_from(const setting_list *job, const char *key, size_t *place) {
  for (size_t i = *place; i < job->count; i++)
    if (strcmp(job->items[i].key, key) == 0)
      return &job->items[*place = i];
  const setting *found = settings_find(job, key);
  *place = found ? (size_t)(found - job->items) : *place;
  return found;
}

static bool is_compared(const setting *item) {
  return item->value.type != VALUE_TABLE && key_alters_computation(item->key);
}

/* What the user wrote comes first, since it is the likely cause of any other difference. */
static bool same_values(const comparison *self, error *err) {
  const setting_list *then = &self->then, *now = &self->now;
  size_t place = 0;
  for (const setting *is = now->items; is < now->items + now->count; is++)
    if (is_compared(is) && !same_value(self, is->key, find_from(then, is->key, &place), is, err) &&
        is_written(self->job, is->key))
      return false;
  place = 0;
  for (const setting *was = then->items; was < then->items + then->count; was++)
    if (is_compared(was) && !same_value(self, was->key, was, find_from(now, was->key, &place), err))
      return false;
  return true;
}

/* Of the names directly within a table. */
static char *order_in(const setting_list *resolved, const char *table, bool are_tables) {
  char *names = text_copy("");
  for (size_t i = 0; i < resolved->count; i++) {
    const char *name = key_within(resolved->items[i].key, table);
    if (name && (resolved->items[i].value.type == VALUE_TABLE) == are_tables)
      text_append(&names, " %s", name);
  }
  return names;
}

/* A name's place in the file is its column in what is stored. */
static bool same_order(const comparison *self, const char *table, bool are_tables, error *err) {
  char *was = order_in(&self->then, table, are_tables),
       *is = order_in(&self->now, table, are_tables);
  bool same =
      strcmp(was, is) == 0 || FAIL(err, STATUS_USAGE, "%s: the %s are%.1000s, and were%.1000s",
                                   self->job->source, table, is, was);
  free(was);
  free(is);
  return same;
}

static bool parse_resolved(const options *job, setting_list *into, error *err) {
  char *resolved = options_resolved(job, NULL);
  bool ok = toml_parse_own(resolved, into, err);
  free(resolved);
  return ok;
}

bool same_job(const options *job, const archive *stored, const char *folder, error *err) {
  const char *text = archive_text(stored, "job"), *loose = archive_text(stored, LOOSE_KEYS);
  comparison both = {job, .loose_keys = loose ? loose : ""};
  error cause;
  bool same = toml_parse_own(text ? text : "", &both.then, &cause) &&
              parse_resolved(job, &both.now, &cause) && same_values(&both, &cause) &&
              same_order(&both, "parameters", true, &cause) &&
              same_order(&both, "constraints", true, &cause) &&
              same_order(&both, "objectives", false, &cause);
  settings_destroy(&both.then);
  settings_destroy(&both.now);
  return same ||
         FAIL(err, STATUS_USAGE,
              "%s in the run in %s. Change it back to resume, or start anew with --fresh or "
              "another --output",
              cause.message, folder);
}

bool job_can_be_stored(const options *job, error *err) {
  setting_list resolved = {0};
  bool ok = parse_resolved(job, &resolved, err);
  if (!ok)
    error_prefix(err, "%s: this job could not be resumed", job->source);
  settings_destroy(&resolved);
  return ok;
}
