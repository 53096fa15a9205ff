#include "base/options.h"

#include "base/memory.h"
#include "base/options_internal.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

void options_create(options *self, const setting_list *given, const char *source,
                    const char *folder) {
  *self = (options){.given = given, .source = source, .folder = folder};
  self->used = allocate(given->count, sizeof(bool));
}

static void declaration_destroy(declaration *self) {
  free(self->key);
  free(self->help);
  free(self->accepts);
  free(self->resolved);
}

void options_destroy(options *self) {
  for (size_t i = 0; i < self->count; i++)
    declaration_destroy(&self->declared[i]);
  for (size_t i = 0; i < self->owned_count; i++)
    free(self->owned[i]);
  free(self->declared);
  free(self->owned);
  free(self->used);
  free(self->warnings);
}

void *options_own(options *self, void *block) {
  return *APPEND(self->owned, self->owned_count) = block;
}

const char *options_key(options *self, const char *format, ...) {
  error formatted;
  va_list arguments;
  va_start(arguments, format);
  error_vset(&formatted, STATUS_OK, format, arguments);
  va_end(arguments);
  return options_own(self, text_copy(formatted.message));
}

declaration *options_declare(options *self, const char *key, char *accepts, const char *help,
                             const setting_value **given) {
  const setting *found = settings_find(self->given, key);
  *given = found ? &found->value : NULL;
  if (found)
    self->used[found - self->given->items] = true;
  declaration *entry = NULL;
  uint32_t hash = key_hash(key);
  for (size_t i = 0; i < self->count && !entry; i++)
    if (self->declared[i].hash == hash && strcmp(self->declared[i].key, key) == 0)
      declaration_destroy(entry = &self->declared[i]);
  if (!entry)
    entry = APPEND(self->declared, self->count);
  *entry =
      (declaration){.key = text_copy(key), .help = text_copy(help), .given = found, .hash = hash};
  entry->accepts = accepts;
  return entry;
}

/* The setting of this key, or else the first within it. */
static const setting *locate(const options *self, const char *key) {
  const setting *found = settings_find(self->given, key);
  for (size_t i = 0; i < self->given->count && !found; i++)
    if (key_within(self->given->items[i].key, key))
      found = &self->given->items[i];
  return found;
}

bool options_has(const options *self, const char *key) {
  return locate(self, key);
}

const char *const *options_children(options *self, const char *table, size_t *count) {
  const char **names = options_own(self, allocate(self->given->count, sizeof *names));
  *count = 0;
  for (size_t i = 0; i < self->given->count; i++) {
    const char *rest = key_within(self->given->items[i].key, table);
    if (!rest)
      continue;
    const char *name = options_key(self, "%.*s", (int)strcspn(rest, "."), rest);
    size_t seen = *count;
    while (seen && strcmp(names[seen - 1], name) != 0)
      seen--;
    if (!seen)
      names[(*count)++] = name;
  }
  return names;
}

/* Where the key stands; for one that is not given, where its table does. */
static const char *origin_of(options *self, const char *key) {
  const setting *found = locate(self, key);
  const char *dot = strrchr(key, '.');
  if (found)
    return found->origin;
  return dot ? origin_of(self, options_key(self, "%.*s", (int)(dot - key), key)) : self->source;
}

void options_reject(options *self, const char *key, const char *format, ...) {
  if (self->failed)
    return;
  self->failed = true;
  error cause;
  va_list arguments;
  va_start(arguments, format);
  error_vset(&cause, STATUS_USAGE, format, arguments);
  va_end(arguments);
  error_set(&self->first_error, STATUS_USAGE, "%s: %s %s", origin_of(self, key), key,
            cause.message);
}

void options_warn(options *self, const char *format, ...) {
  error doubt;
  va_list arguments;
  va_start(arguments, format);
  error_vset(&doubt, STATUS_OK, format, arguments);
  va_end(arguments);
  if (!self->warnings || !strstr(self->warnings, doubt.message))
    text_append(&self->warnings, "%s\n", doubt.message);
}

void options_warn_unused(options *self, const char *key, const char *why) {
  if (options_has(self, key))
    options_warn(self, "%s has no effect %s", key, why);
}

void options_require(options *self, const char *key) {
  if (self->failed || options_has(self, key))
    return;
  options_reject(self, key, "is required");
  self->missing = true;
}

bool options_check(const options *self, error *err) {
  if (self->failed)
    *err = self->first_error;
  return !self->failed;
}

static const char *last_part(const char *key) {
  const char *dot = strrchr(key, '.');
  return dot ? dot + 1 : key;
}

/* By its letters, max is as near to lower as to upper. */
static const char *in_our_words(options *self, const char *key) {
  static const char *const words[][2] = {{"min", "lower"}, {"minimum", "lower"},
                                         {"max", "upper"}, {"maximum", "upper"},
                                         {"hi", "upper"},  {"high", "upper"}};
  for (size_t i = 0; i < COUNT_OF(words); i++)
    if (strcasecmp(last_part(key), words[i][0]) == 0)
      return options_key(self, "%.*s%s", (int)(last_part(key) - key), key, words[i][1]);
  return key;
}

/* The declared key or table nearest to `key`, in half edits. The right word in the wrong table
 * counts as 3, which is between one slip and two, and part of a word as 5. */
static const char *nearest(options *self, const char *key, bool is_table) {
  const char *best = NULL;
  size_t least = SIZE_MAX;
  for (size_t i = 0; i < self->count; i++) {
    const char *known = self->declared[i].key, *word = last_part(known);
    if (is_table && word == known)
      continue;
    if (is_table)
      known = options_key(self, "%.*s", (int)(word - known - 1), known);
    const char *written = last_part(key);
    bool is_part = strlen(written) > 2 && strcasestr(last_part(known), written);
    size_t distance =
        smaller(2 * text_distance(key, known), 3 + 3 * text_distance(written, last_part(known)));
    distance = is_part ? smaller(distance, 5) : distance;
    if (distance < least) {
      least = distance;
      best = known;
    }
  }
  return best;
}

static bool is_known_table(const options *self, const char *table) {
  for (size_t i = 0; i < self->count; i++)
    if (key_within(self->declared[i].key, table))
      return true;
  return false;
}

static bool report_unknown(options *self, const setting *unknown, error *err) {
  const char *key = unknown->key, *origin = unknown->origin;
  bool is_table = unknown->value.type == VALUE_TABLE;
  if (is_known_table(self, key))
    return FAIL(err, STATUS_USAGE, "%s: %s is a table: write [%s] with its keys below", origin, key,
                key);
  const char *near = nearest(self, in_our_words(self, key), is_table);
  if (near && strcasecmp(near, key) == 0)
    return FAIL(err, STATUS_USAGE, "%s: %s is given twice", origin, near);
  if (!near)
    return FAIL(err, STATUS_USAGE, "%s: unknown key %s", origin, key);
  if (is_table)
    return FAIL(err, STATUS_USAGE, "%s: unknown table [%s]; did you mean [%s]?", origin, key, near);
  return FAIL(err, STATUS_USAGE, "%s: unknown key %s; did you mean %s?", origin, key, near);
}

bool options_finish(options *self, const char *table, error *err) {
  /* A key that is missing was most likely misspelt, which is the better thing to report. */
  if (self->failed && !self->missing)
    return options_check(self, err);
  for (size_t i = 0; i < self->given->count; i++) {
    const setting *item = &self->given->items[i];
    if (self->used[i] || (table && !key_within(item->key, table)))
      continue;
    if (item->value.type != VALUE_TABLE || !is_known_table(self, item->key))
      return report_unknown(self, item, err);
  }
  return options_check(self, err);
}

static size_t table_length(const char *key) {
  return (size_t)(last_part(key) - key);
}

/* A parameter's name is one part, dots and all, so that readers find it under that name. */
static void append_heading(char **text, const char *key, size_t length) {
  char *table = text_format("%.*s", (int)length, key);
  const char *name = key_within(table, "parameters");
  text_append(text, "%s[", **text ? "\n" : "");
  if (name && strchr(name, '.')) {
    text_append(text, "parameters.");
    text_append_quoted(text, name);
  } else {
    key_append(text, table, length);
  }
  text_append(text, "]\n");
  free(table);
}

/* Appends the keys that share a table with the key `first`, and marks them written. */
static void append_table(const options *self, size_t first, bool *written, char **text) {
  const char *table = self->declared[first].key;
  size_t length = table_length(table);
  if (length)
    append_heading(text, table, length - 1);
  for (size_t i = first; i < self->count; i++) {
    const declaration *entry = &self->declared[i];
    if (written[i] || table_length(entry->key) != length || strncmp(entry->key, table, length) != 0)
      continue;
    written[i] = true;
    key_append(text, entry->key + length, strlen(entry->key + length));
    text_append(text, " = %s\n", entry->resolved);
  }
}

char *options_resolved(const options *self, bool (*wanted)(const char *key)) {
  char *text = text_copy("");
  bool *written = allocate(self->count, sizeof(bool));
  for (size_t i = 0; i < self->count; i++)
    written[i] = !self->declared[i].resolved || (wanted && !wanted(self->declared[i].key));
  /* Keys outside any table must come first. */
  for (int in_table = 0; in_table < 2; in_table++)
    for (size_t i = 0; i < self->count; i++)
      if (!written[i] && (table_length(self->declared[i].key) > 0) == in_table)
        append_table(self, i, written, &text);
  free(written);
  return text;
}

char *options_described(const options *self, const char *table) {
  char *text = text_copy("");
  for (const declaration *entry = self->declared; entry < self->declared + self->count; entry++)
    text_append(&text, "  %s%s%s\n      %s; %s\n",
                table ? key_within(entry->key, table) : entry->key, entry->resolved ? " = " : "",
                entry->resolved ? entry->resolved : "", entry->help, entry->accepts);
  return text;
}
