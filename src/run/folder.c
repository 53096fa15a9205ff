#include "run/folder.h"

#include "base/files.h"
#include "base/text.h"
#include "format/hdf5.h"
#include "run/console.h"
#include "run/lock.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DRAFT_FILE "checkpoint.h5.new"

bool folder_has(const char *folder, const char *file) {
  char *path = path_join(folder, file);
  bool has = path_exists(path);
  free(path);
  return has;
}

void folder_remove(const char *folder, const char *file) {
  char *path = path_join(folder, file);
  unlink(path);
  free(path);
}

static char *unused_name(const char *before, const char *after) {
  for (int number = 1;; number++) {
    char *path = text_format("%s-%d%s", before, number, after);
    if (!path_exists(path))
      return path;
    free(path);
  }
}

static bool contains(const char *folder, const char *path) {
  size_t length = strlen(folder);
  return strncmp(folder, path, length) == 0 && (path[length] == '/' || !path[length]);
}

bool folder_move_aside(const char *folder, const char *keep, error *err) {
  if (!folder_has(folder, STATUS_FILE) && !folder_has(folder, CHECKPOINT_FILE) &&
      !folder_has(folder, PREVIOUS_FILE))
    return true;
  folder_lock lock;
  if (!lock_take(&lock, folder, err))
    return false;
  char *whole = path_absolute(folder), *here = path_absolute(".");
  char *stem = text_format("%s.old", whole), *aside = unused_name(stem, "");
  bool ok = true;
  if (contains(whole, keep) || contains(whole, here))
    ok = FAIL(err, STATUS_USAGE,
              "--fresh would move %s, which holds the job file or is the working folder; choose "
              "another --output",
              folder);
  else if (rename(whole, aside) != 0)
    ok = FAIL(err, STATUS_FAILED, "%s: cannot move it aside: %s", folder, strerror(errno));
  else
    console_say("Moved the old run to %s", aside);
  /* Made again here, in case `folder` is a link to it. */
  ok = ok && folder_make(whole, err);
  folder_remove(aside, OWNER_FILE);
  lock_release(&lock);
  free(whole);
  free(here);
  free(stem);
  free(aside);
  return ok;
}

bool folder_take_stop_file(const char *folder) {
  const char *name = folder_has(folder, "STOP")   ? "STOP"
                     : folder_has(folder, "stop") ? "stop"
                                                  : NULL;
  if (name)
    folder_remove(folder, name);
  return name;
}

static bool move_file(const char *from, const char *to, error *err) {
  return rename(from, to) == 0 ||
         FAIL(err, STATUS_FAILED, "%s: cannot rename it: %s", from, strerror(errno));
}

/* A second link keeps the checkpoint under its name throughout. Without links it moves, and for a
 * moment the previous one is all there is. */
static bool keep_as_previous(const char *current, const char *previous, error *err) {
  if (!path_exists(current))
    return true;
  unlink(previous);
  if (link(current, previous) == 0)
    return true;
  if (errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS)
    return move_file(current, previous, err);
  return FAIL(err, STATUS_FAILED, "%s: cannot write: %s", previous, strerror(errno));
}

bool checkpoint_write(const char *folder, const archive *contents, error *err) {
  char *draft = path_join(folder, DRAFT_FILE), *current = path_join(folder, CHECKPOINT_FILE);
  char *previous = path_join(folder, PREVIOUS_FILE);
  unlink(draft);
  bool ok = hdf5_write(draft, contents, err) && file_sync(draft, err) &&
            keep_as_previous(current, previous, err) && move_file(draft, current, err) &&
            file_sync(folder, err);
  if (!ok)
    unlink(draft);
  free(draft);
  free(current);
  free(previous);
  return ok;
}

static bool fall_back(const char *folder, const char *current, const char *previous,
                      archive *contents, error *err) {
  error damage = *err;
  if (!hdf5_read(previous, contents, err))
    return FAIL(err, STATUS_FAILED, "%s, and there is no whole one before it; --fresh starts over",
                damage.message);
  char *stem = path_join(folder, "checkpoint.damaged"), *kept = unused_name(stem, ".h5");
  bool ok = move_file(current, kept, err);
  if (ok)
    console_note("%s. It is kept as %s, and the run goes on from %s", damage.message, kept,
                 previous);
  else
    archive_destroy(contents);
  free(stem);
  free(kept);
  return ok;
}

bool checkpoint_read(const char *folder, archive *contents, bool *found, error *err) {
  char *current = path_join(folder, CHECKPOINT_FILE), *previous = path_join(folder, PREVIOUS_FILE);
  bool has_current = path_exists(current);
  *found = has_current || path_exists(previous);
  bool ok = !*found || hdf5_read(has_current ? current : previous, contents, err);
  if (ok && *found && !has_current)
    console_note("%s is missing, so the run goes on from %s", current, previous);
  if (!ok && has_current && err->status == STATUS_FAILED)
    ok = fall_back(folder, current, previous, contents, err);
  free(current);
  free(previous);
  return ok;
}
