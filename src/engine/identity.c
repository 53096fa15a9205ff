#include "engine/identity.h"

#include "base/files.h"
#include "base/text.h"
#include "format/toml.h"

#include <stdlib.h>
#include <string.h>

char *identity_of_files(const job *self) {
  char *lines = text_copy("");
  for (size_t i = 0; i < self->options.count; i++) {
    const declaration *entry = &self->options.declared[i];
    if (entry->file)
      text_append(&lines, "%08x %s\n", file_checksum(entry->file), entry->key);
  }
  return lines;
}

char *identity_changed_files(const char *files, const archive *stored) {
  const char *then = archive_text(stored, "files");
  char *lines = text_copy(files), *rest = lines, *changed = text_copy("");
  for (const char *line; (line = strsep(&rest, "\n"));)
    if (strchr(line, ' ') && !(then && strstr(then, line)))
      text_append(&changed, "%s\n", strchr(line, ' ') + 1);
  free(lines);
  return changed;
}

static bool key_alters_computation(const char *key) {
  static const char *const free_tables[] = {"stop", "checkpoint", "summary", "run"};
  for (size_t i = 0; i < COUNT_OF(free_tables); i++)
    if (key_within(key, free_tables[i]))
      return false;
  return true;
}

static bool alters_computation(const setting *item) {
  return item->value.type != VALUE_TABLE && key_alters_computation(item->key);
}

uint64_t identity_digest(const job *self, const char *files) {
  char *text = options_resolved(&self->options, key_alters_computation);
  uint64_t digest = bytes_digest(bytes_digest(0, files, strlen(files)), text, strlen(text));
  free(text);
  return digest;
}

static char *shown(const setting *item) {
  char *text = item ? NULL : text_copy("not set");
  if (item) /* a model sees the type of a parameter's value */
    (key_within(item->key, "parameters") ? value_append_typed : value_append)(&text, &item->value);
  return text;
}

static bool same_value(const job *self, const char *key, const setting_list *then,
                       const setting_list *now, error *err) {
  char *was = shown(settings_find(then, key)), *is = shown(settings_find(now, key));
  const setting *written = settings_find(self->options.given, key);
  bool same =
      strcmp(was, is) == 0 || FAIL(err, STATUS_USAGE, "%s: %s is %.80s, and was %.80s",
                                   written ? written->origin : self->options.source, key, is, was);
  free(was);
  free(is);
  return same;
}

/* A parameter's place in the file is its coordinate. */
static char *parameter_order(const setting_list *resolved) {
  char *names = text_copy("");
  for (size_t i = 0; i < resolved->count; i++) {
    const char *name = key_within(resolved->items[i].key, "parameters");
    if (name && resolved->items[i].value.type == VALUE_TABLE)
      text_append(&names, " %s", name);
  }
  return names;
}

/* NAME = VALUE under [parameters] is resolved as NAME.value. */
static bool is_written(const job *self, const char *key) {
  return options_has(&self->options, key) ||
         (key_within(key, "parameters") && strcmp(strrchr(key, '.'), ".value") == 0);
}

static bool same_job(const job *self, const setting_list *then, const setting_list *now,
                     error *err) {
  /* A key that only a later release knows is no difference while it keeps its default. */
  for (size_t i = 0; i < now->count; i++)
    if (alters_computation(&now->items[i]) && is_written(self, now->items[i].key) &&
        !same_value(self, now->items[i].key, then, now, err))
      return false;
  for (size_t i = 0; i < then->count; i++)
    if (alters_computation(&then->items[i]) &&
        !same_value(self, then->items[i].key, then, now, err))
      return false;
  char *was = parameter_order(then), *is = parameter_order(now);
  bool same =
      strcmp(was, is) == 0 || FAIL(err, STATUS_USAGE, "%s: the parameters are%s, and were%s",
                                   self->options.source, is, was);
  free(was);
  free(is);
  return same;
}

bool identity_check(const job *self, const archive *stored, const char *folder, error *err) {
  const char *stored_job = archive_text(stored, "job") ? archive_text(stored, "job") : "";
  char *resolved = options_resolved(&self->options, NULL);
  setting_list then = {0}, now = {0};
  bool same = toml_parse(stored_job, strlen(stored_job), "the stored job", &then, err) &&
              toml_parse(resolved, strlen(resolved), "the resolved job", &now, err) &&
              same_job(self, &then, &now, err);
  settings_destroy(&then);
  settings_destroy(&now);
  free(resolved);
  error difference = *err;
  return same ||
         FAIL(err, STATUS_USAGE,
              "%s in the run in %s. Change it back to resume, or start anew with --fresh or "
              "another --output",
              difference.message, folder);
}
