#include "cli/job_file.h"

#include "base/files.h"
#include "base/text.h"
#include "format/toml.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_JOB = 4000000 };

static char *usual_output(const char *path) {
  const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
  const char *dot = strrchr(name, '.');
  return text_format("runs/%.*s", (int)(dot && dot > name ? (size_t)(dot - name) : strlen(name)),
                     name);
}

/* What is not TOML is a text. An inline table takes the place of all that the key held. */
static bool assign(setting_list *given, const char *key, const char *origin, const char *written,
                   error *err) {
  char *text = text_format("value = %s", written);
  setting_list parsed = {0};
  error not_toml;
  bool is_toml = toml_parse(text, strlen(text), "", &parsed, &not_toml);
  bool is_table = is_toml && parsed.items->value.type == VALUE_TABLE;
  bool ok = is_toml || *written != '{' || !key_within(key, "parameters") ||
            FAIL(err, STATUS_USAGE, "%s: write a table as in {lower = 0, upper = 1}", origin);
  /* True or 1,5 would otherwise turn a flag or a number into a text. */
  const setting *old = key_within(key, "parameters") ? settings_find(given, key) : NULL;
  if (ok && !is_toml && old && old->value.type != VALUE_TEXT && old->value.type != VALUE_TABLE)
    ok = FAIL(err, STATUS_USAGE,
              "%s: write the value as a job file would, as in 1.5, true, [1, 2] or \"text\"",
              origin);
  if (is_table)
    settings_clear_table(given, key);
  settings_override(given, key, origin,
                    is_table || (is_toml && parsed.count == 1)
                        ? value_copy(&parsed.items->value)
                        : (setting_value){.type = VALUE_TEXT, .text = text_copy(written)});
  for (size_t i = 1; is_table && i < parsed.count; i++) {
    const char *within = key_within(parsed.items[i].key, "value");
    char *inner = text_format("%s.%s", key, within ? within : parsed.items[i].key);
    settings_add(given, inner, origin, value_copy(&parsed.items[i].value));
    given->items[given->count - 1].has_quoted_dot = parsed.items[i].has_quoted_dot;
    free(inner);
  }
  settings_destroy(&parsed);
  free(text);
  return ok;
}

bool job_file_set(job_file *self, const char *assignment, error *err) {
  const char *equals = strchr(assignment, '=');
  if (!equals || equals == assignment)
    return FAIL(err, STATUS_USAGE, "--set %s: write KEY=VALUE, as in --set dsml.mu=5", assignment);
  char *key = allocate(strlen(assignment), 1), *end = key;
  for (const char *c = assignment; c < equals; c++)
    if (*c != '"' && *c != '\'' && *c != ' ')
      *end++ = *c;
  char *origin = text_format("--set %.200s", assignment), *swept = text_format("sweep.%s", key);
  bool ok = !settings_find(&self->given, swept) ||
            FAIL(err, STATUS_USAGE, "%s: [sweep] varies that key; set %s instead", origin, swept);
  ok = ok && assign(&self->given, key, origin, equals + 1, err);
  free(key);
  free(origin);
  free(swept);
  return ok;
}

bool job_file_read(job_file *self, const char *path, assignment_list overrides, const char *output,
                   error *err) {
  char *folder = path_folder(path);
  *self = (job_file){.folder = path_absolute(folder),
                     .output = output ? text_copy(output) : usual_output(path)};
  free(folder);
  self->absolute_output = path_absolute(self->output);
  self->request = (job_request){&self->given, path, self->folder, self->absolute_output};
  size_t size;
  char *text = file_read(path, LARGEST_JOB, &size, err);
  bool ok = text && toml_parse(text, size, path, &self->given, err);
  free(text);
  for (size_t i = 0; ok && i < overrides.count; i++)
    ok = job_file_set(self, overrides.items[i], err);
  return ok;
}

void job_file_place(job_file *self, const char *folder) {
  free(self->folder);
  self->request.folder = self->folder = path_absolute(folder);
}

void job_file_destroy(job_file *self) {
  settings_destroy(&self->given);
  free(self->folder);
  free(self->output);
  free(self->absolute_output);
}
