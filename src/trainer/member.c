#include "trainer/member.h"

#include "base/clock.h"
#include "base/console.h"
#include "base/pcg.h"
#include "engine/identity.h"
#include "format/folder.h"
#include "model/workspace.h"
#include "store/checkpoint.h"
#include "store/status.h"

#include <string.h>

member *member_open(const sweep *runs, size_t index, error *err) {
  member *self = allocate(1, sizeof *self);
  self->index = index;
  sweep_member_create(&self->source, runs, index);
  self->job = job_open(&self->source.request, err);
  if (self->job)
    return self;
  if (err->status == STATUS_FAILED)
    error_prefix(err, "rank 0");
  member_close(self);
  return NULL;
}

void member_close(member *self) {
  lock_release(&self->lock);
  run_destroy(&self->run);
  job_close(self->job);
  sweep_member_destroy(&self->source);
  json_decref(self->metrics);
  free(self->scheduled.spec.bytes);
  free(self);
}

static bool load(member *self, archive *stored, error *err) {
  if (!identity_check(self->job, stored, self->source.folder, err))
    return false;
  char *changed = identity_changed_files(self->run.files, stored), *rest = changed;
  for (const char *key; (key = strsep(&rest, "\n")) && *key;)
    console_note("the file that %s names has changed since the checkpoint", key);
  free(changed);
  archive_real(stored, "timing/seconds", &self->seconds_before);
  if (run_load(&self->run, stored, err))
    return true;
  error_prefix(err, "%s/%s", self->source.folder, CHECKPOINT_FILE);
  return false;
}

bool member_resume(member *self, error *err) {
  const char *folder = self->source.folder;
  job *task = self->job;
  run_create(&self->run, task);
  self->scheduled = (scheduled_round){.system = task->system,
                                      .spec = spec_of(&task->options, task->output),
                                      .always_share = task->always_share,
                                      .owner = self};
  archive stored = {0};
  bool ok = lock_take(&self->lock, folder, err) &&
            checkpoint_read(folder, &stored, &self->resumed, err) &&
            (!self->resumed || load(self, &stored, err));
  archive_destroy(&stored);
  self->run.unsaved |= !folder_has(folder, CHECKPOINT_FILE);
  self->began = self->saved_at = clock_now();
  return ok;
}

double member_seconds(const member *self, double now) {
  return self->seconds_before + (self->ended ? self->ended : now) - self->began;
}

bool member_save(member *self, const rank_usage *usage, error *err) {
  if (!self->run.unsaved || self->run.unsound)
    return true;
  double began = clock_now(), seconds = member_seconds(self, began);
  size_t ranks = (size_t)usage->ranks;
  archive contents = {0};
  run_save(&self->run, &contents);
  archive_real(&contents, "timing/seconds", &seconds);
  archive_reals(&contents, "timing/rank_busy_seconds", usage->busy_seconds, ranks);
  archive_bind(&contents, "timing/rank_cost", DSML_I64, 1, &ranks, usage->cost);
  bool ok = lock_check(&self->lock, err) && checkpoint_write(self->source.folder, &contents, err);
  archive_destroy(&contents);
  self->run.unsaved = !ok;
  self->saved_at = clock_now();
  self->save_seconds = self->saved_at - began;
  return ok;
}

bool member_write_status(const member *self, stop_reason reason, const char *message, int ranks,
                         error *err) {
  json_t *report =
      status_of_run(&self->run, member_seconds(self, clock_now()), reason, message, ranks);
  return json_write(&self->lock, STATUS_FILE, report, err);
}

bool member_report(member *self, error *err) {
  const job *task = self->job;
  if (!task->system->table.report || stop_status(self->run.stop) != STATUS_OK)
    return true;
  json_t *metrics = json_object();
  bool ok = simulator_report(task->system, key_child(task->key, KEY_SUMMARY),
                             task->algorithm->answer(task->search), metric_add, metrics, err);
  self->metrics = metrics;
  return ok;
}

void member_measure_if_quick(member *self) {
  const double allowed_seconds = 0.25, rate = self->scheduled.seconds_per_cost;
  measurement *scoring = &self->run.measurement;
  error ignored; /* the next start meets it again, and can name the piece */
  while (!scoring->done && rate > 0 &&
         rate * (double)trial_cost(&scoring->trial) < allowed_seconds &&
         trial_run(&scoring->trial, self->job->system, &ignored))
    measurement_take(scoring);
}
