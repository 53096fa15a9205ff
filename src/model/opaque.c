#include "model/opaque.h"

#include "base/clock.h"
#include "base/files.h"
#include "model/guard.h"
#include "model/lineage.h"
#include "model/state_file.h"

#include <dirent.h>
#include <stdlib.h>

/* NFS may go on denying a new file for a few seconds. */
enum { MOST_LOOKS = 50 };
static const double seconds_between_looks = 0.1;

static bool syncs_stores;

void opaque_sync_stores(void) {
  syncs_stores = true;
}

static char *path_of(const simulator *system, const void *state) {
  return state ? state_path(system->states_folder, *state_name(system, state)) : NULL;
}

/* Listing a folder makes a network file system look again. */
bool opaque_await(const char *folder, const char *path, error *err) {
  for (int looks = 0; looks < MOST_LOOKS; looks++) {
    if (path_exists(path))
      return true;
    DIR *listing = opendir(folder);
    if (listing)
      closedir(listing);
    clock_sleep(seconds_between_looks);
  }
  return FAIL(err, STATUS_FAILED,
              "%s is missing; a stateful model needs the run's folder on a file system that all "
              "hosts share",
              path);
}

bool opaque_load(workspace *space, const void *state, error *err) {
  const simulator *system = space->system;
  char *path = path_of(system, state);
  bool ok = (!path || opaque_await(system->states_folder, path, err)) &&
            workspace_transfer(space, system->opaque->load, "loading a state", path, err);
  free(path);
  return ok;
}

bool opaque_store(workspace *space, const void *state, error *err) {
  char *path = path_of(space->system, state);
  bool ok = workspace_transfer(space, space->system->opaque->store, "saving a state", path, err) &&
            (!path || !syncs_stores || file_sync(path, err));
  free(path);
  return ok;
}

bool opaque_begin(const simulator *system, uint64_t key, const void *state, error *err) {
  bool ok = simulator_init(system, key, (void *)state, err);
  GUARDED(CALL_INIT, system->hang_limit, ok = ok && opaque_store(system->workspace, state, err));
  return ok;
}
