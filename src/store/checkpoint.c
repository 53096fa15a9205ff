#include "store/checkpoint.h"

#include "base/console.h"
#include "format/folder.h"
#include "format/hdf5.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define DRAFT_FILE "checkpoint.h5.new"

/* A hard link lets the checkpoint keep its own name until the new one replaces it. Where the file
 * system has no links it is renamed, and for a moment only the previous one exists. */
static bool keep_as_previous(const char *current, const char *previous, error *err) {
  if (!path_exists(current))
    return true;
  unlink(previous);
  if (link(current, previous) == 0)
    return true;
  if (errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS)
    return file_move(current, previous, err);
  return FAIL(err, STATUS_FAILED, "%s: cannot write: %s", previous, strerror(errno));
}

bool checkpoint_write(const char *folder, const archive *contents, error *err) {
  char *draft = path_join(folder, DRAFT_FILE), *current = path_join(folder, CHECKPOINT_FILE);
  char *previous = path_join(folder, PREVIOUS_FILE);
  unlink(draft);
  bool ok = hdf5_write(draft, contents, err) && file_sync(draft, err) &&
            keep_as_previous(current, previous, err) && file_move(draft, current, err) &&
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
  char *stem = path_join(folder, "checkpoint.damaged"), *kept = path_unused(stem, ".h5");
  bool ok = file_move(current, kept, err);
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
  bool has_current, has_previous = false;
  bool known = path_find(current, &has_current, err) &&
               (has_current || path_find(previous, &has_previous, err));
  *found = has_current || has_previous;
  bool ok = known && (!*found || hdf5_read(has_current ? current : previous, contents, err));
  if (ok && *found && !has_current)
    console_note("%s is missing, so the run goes on from %s", current, previous);
  if (!ok && has_current && err->status == STATUS_FAILED)
    ok = fall_back(folder, current, previous, contents, err);
  free(current);
  free(previous);
  return ok;
}
