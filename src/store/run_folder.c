#include "store/run_folder.h"

#include "base/console.h"
#include "engine/identity.h"
#include "engine/same_job.h"
#include "format/folder.h"
#include "format/hdf5.h"
#include "store/checkpoint.h"
#include "upgrade/upgrade.h"

#include <string.h>

static bool load(run_folder *self, run *source, archive *stored, error *err) {
  char *changed = identity_changed_files(source->files, stored), *rest = changed;
  for (const char *key; (key = strsep(&rest, "\n")) && *key;) {
    console_note("the file that %s names has changed since the checkpoint", key);
    /* The algorithm itself refuses any change to its stream but added rows. */
    const char *stream = source->job->algorithm->stream_key;
    if (!stream || strcmp(key, stream) != 0)
      options_warn(&source->job->options,
                   "the file that %s names changed during the run, so earlier scores may not "
                   "compare with later ones",
                   key);
  }
  free(changed);
  archive_real(stored, "timing/seconds", &self->seconds_before);
  if (run_load(source, stored, err))
    return true;
  error_prefix(err, "%s/%s", self->lock.folder, CHECKPOINT_FILE);
  return false;
}

bool run_folder_open(run_folder *self, run *source, const char *path, error *err) {
  archive stored = {0};
  bool is_later = false;
  const options *keys = &source->job->options;
  bool ok =
      lock_take(&self->lock, path, err) && checkpoint_read(path, &stored, &self->resumed, err);
  bool is_upgraded = ok && self->resumed && stored.format != FORMAT_VERSION;
  ok = ok && (self->resumed || job_can_be_stored(keys, err)) &&
       kept_states_open(&self->states, source->job, self->resumed ? &stored : NULL, &is_later,
                        err) &&
       (!self->resumed || (upgrade(&stored, path, err) && same_job(keys, &stored, path, err) &&
                           load(self, source, &stored, err))) &&
       recording_open(&self->recording, source, &self->lock, &self->states,
                      self->resumed ? &stored : NULL, err);
  archive_destroy(&stored);
  /* The file becomes the spare at the next save, and needs all of the journal that is there. */
  if (is_upgraded)
    self->recording.saved_round = 0;
  source->unsaved |= is_upgraded || is_later || !folder_has(path, CHECKPOINT_FILE);
  return ok;
}

void run_folder_close(run_folder *self) {
  recording_close(&self->recording);
  kept_states_close(&self->states);
  lock_release(&self->lock);
  *self = (run_folder){.seconds_before = self->seconds_before};
}

static bool write_checkpoint(run_folder *self, double seconds, const rank_usage *usage,
                             error *err) {
  run *source = self->recording.run;
  size_t ranks = (size_t)usage->ranks;
  archive contents = {0};
  run_save(source, &contents);
  archive_real(&contents, "timing/seconds", &seconds);
  archive_reals(&contents, "timing/rank_busy_seconds", usage->busy_seconds, ranks);
  archive_bind(&contents, "timing/rank_cost", DSML_I64, 1, &ranks, usage->cost);
  evaluations_save(&self->recording.evaluations, &contents);
  timeline_save(&usage->timeline, &contents);
  bool ok = lock_check(&self->lock, err) && kept_states_attach(&self->states, &contents, err) &&
            checkpoint_write(self->lock.folder, &contents, err);
  kept_states_release(&self->states, ok ? &contents : NULL);
  archive_destroy(&contents);
  source->unsaved = !ok;
  return ok;
}

bool run_folder_save(run_folder *self, double seconds, const rank_usage *usage, error *err) {
  bool is_due = run_needs_saving(self->recording.run);
  bool is_folded =
      recording_keep_up(&self->recording, INFINITY, err) && recording_fold(&self->recording, err);
  /* The checkpoint is worth writing even if the evaluations could not be. */
  bool ok = (!is_due || write_checkpoint(self, seconds, usage, is_folded ? err : &(error){0})) &&
            is_folded;
  if (ok && is_due)
    recording_drop_saved(&self->recording);
  return ok;
}

bool run_folder_drop_states(run_folder *self, double seconds, error *err) {
  archive contents = {0};
  run_save(self->recording.run, &contents);
  archive_real(&contents, "timing/seconds", &seconds);
  bool ok = lock_check(&self->lock, err) && kept_states_note(&self->states, &contents, err);
  archive_destroy(&contents);
  return ok;
}
