#include "upgrade/upgrade.h"

#include "format/hdf5.h"
#include "format/toml.h"
#include "upgrade/rules.h"

#include <stdlib.h>

static bool upgrade_format_1(archive *stored, const char *run_folder, error *err) {
  const char *job = archive_text(stored, "job");
  if (stored->format == FORMAT_VERSION || !job)
    return true;
  old_run old = {stored};
  bool ok = toml_parse_own(job, &old.job, err) && upgrade_engine(&old, run_folder, err);
  if (ok && old_key(&old, "cns"))
    upgrade_cns(&old);
  else if (ok && old_key(&old, "dsml"))
    upgrade_dsml(&old);
  else if (ok)
    upgrade_bayes(&old);
  ok = ok && upgrade_keys(&old, err);
  stored->format = FORMAT_VERSION;
  settings_destroy(&old.job);
  free(old.loose_keys);
  return ok;
}

bool upgrade(archive *stored, const char *run_folder, error *err) {
  if (!upgrade_format_1(stored, run_folder, err))
    return false;
  old_run old = {stored};
  complete_dsml(&old);
  return complete_posterior(&old, err);
}

bool upgrade_read(const char *path, const char *prefix, archive *contents, error *err) {
  bool ok = hdf5_read_part(path, prefix, contents, err);
  if (ok && *prefix && contents->format != FORMAT_VERSION) {
    archive_destroy(contents); /* the rules need all of it */
    ok = hdf5_read(path, contents, err);
  }
  return ok && upgrade(contents, NULL, err);
}
