#include "engine/stored_run.h"

#include "base/memory.h"
#include "base/text.h"
#include "format/folder.h"
#include "format/toml.h"
#include "upgrade/upgrade.h"

#include <sys/stat.h>

static bool read_checkpoint(stored_run *self, const char *path, error *err) {
  archive *contents = &self->contents;
  struct stat found;
  if (stat(path, &found) != 0)
    return FAIL(err, STATUS_USAGE, "%s: there is no such run", path);
  self->folder = S_ISDIR(found.st_mode) ? path_absolute(path) : path_folder(path);
  if (!S_ISDIR(found.st_mode))
    return upgrade_read(path, "", contents, err);
  if (!folder_has(path, CHECKPOINT_FILE))
    return FAIL(err, STATUS_USAGE, "%s %s", path,
                folder_has(path, SWEEP_FILE) ? "holds a sweep; name the folder of one member"
                                             : "holds no " CHECKPOINT_FILE);
  char *file = path_join(path, CHECKPOINT_FILE);
  bool ok = upgrade_read(file, "", contents, err);
  free(file);
  return ok;
}

bool stored_run_open(stored_run *self, const char *path, error *err) {
  *self = (stored_run){0};
  if (!read_checkpoint(self, path, err)) {
    err->status = STATUS_USAGE; /* here a damaged file is bad input */
    return false;
  }
  const char *text = archive_text(&self->contents, "job"), *source = "the stored job";
  if (!text)
    return FAIL(err, STATUS_USAGE, "%s: not a checkpoint of dsml", path);
  if (!toml_parse_own(text, &self->given, err))
    return false;
  options_create(&self->job, &self->given, source, ".");
  self->job.began_with = &self->given;
  parameters_read(&self->parameters, &self->job);
  return options_check(&self->job, err);
}

void stored_run_close(stored_run *self) {
  parameters_destroy(&self->parameters);
  options_destroy(&self->job);
  settings_destroy(&self->given);
  archive_destroy(&self->contents);
  free(self->folder);
}

const char *stored_run_peek(const char *folder, archive *contents) {
  static const char *const files[] = {CHECKPOINT_FILE, PREVIOUS_FILE};
  bool found = false;
  for (size_t i = 0; !found && i < COUNT_OF(files); i++) {
    char *path = path_join(folder, files[i]);
    error ignored;
    archive_destroy(contents);
    found = upgrade_read(path, "start/", contents, &ignored);
    free(path);
  }
  return archive_text(contents, "job");
}

const array *stored_run_field(const stored_run *self, const char *group, const char *name) {
  char *path = text_format("%s/%s", group, name);
  const array *found = archive_find(&self->contents, path);
  free(path);
  return found;
}

const array *stored_run_parameter_field(const stored_run *self) {
  const char *name = archive_text(&self->contents, "parameter_field");
  const array *found = name ? stored_run_field(self, "state", name) : NULL;
  return found && shape_count(found->rank, found->shape) == self->parameters.count ? found : NULL;
}
