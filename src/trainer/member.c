#include "trainer/member.h"

#include "base/clock.h"
#include "base/console.h"
#include "engine/identity.h"
#include "format/folder.h"
#include "model/load.h"
#include "schedule/grain.h"
#include "store/checkpoint.h"
#include "store/status.h"
#include "transport/world.h"

#include <string.h>

member *member_open(const sweep *runs, size_t index, error *err) {
  member *self = allocate(1, sizeof *self);
  self->index = index;
  sweep_member_create(&self->source, runs, index);
  self->job = job_open(&self->source.request, err);
  if (self->job)
    return self;
  if (err->status == STATUS_FAILED)
    error_prefix(err, "rank 0 on %s", world_host().text);
  member_close(self);
  return NULL;
}

void member_close(member *self) {
  traffic_destroy(&self->traffic);
  recording_close(&self->recording);
  kept_states_close(&self->states);
  lock_release(&self->lock);
  run_destroy(&self->run);
  job_close(self->job);
  sweep_member_destroy(&self->source);
  json_decref(self->metrics);
  free(self->returned.data);
  free(self->scheduled.spec.bytes);
  free(self->scheduled.fingerprint);
  free(self);
}

static bool load(member *self, archive *stored, error *err) {
  char *changed = identity_changed_files(self->run.files, stored), *rest = changed;
  for (const char *key; (key = strsep(&rest, "\n")) && *key;) {
    console_note("the file that %s names has changed since the checkpoint", key);
    /* Rows are meant to be appended, and the filter refuses any other change. */
    if (strcmp(key, "inference.data") != 0)
      options_warn(
          &self->job->options,
          "the file that %s names changed during the run, so earlier scores may not compare "
          "with later ones",
          key);
  }
  free(changed);
  archive_real(stored, "timing/seconds", &self->seconds_before);
  if (run_load(&self->run, stored, err))
    return true;
  error_prefix(err, "%s/%s", self->source.folder, CHECKPOINT_FILE);
  return false;
}

bool member_resume(member *self, bool has_workers, error *err) {
  const char *folder = self->source.folder;
  job *task = self->job;
  run_create(&self->run, task);
  self->scheduled = (scheduled_round){.system = task->system,
                                      .spec = spec_of(&task->options, task->output, task->system),
                                      .always_share = task->always_share,
                                      .timed = task->keeps_evaluations,
                                      .owner = self};
  if (has_workers &&
      !(self->scheduled.fingerprint = simulator_fingerprint(task->system, &task->options, err)))
    return false;
  archive stored = {0};
  bool is_later = false;
  bool ok =
      lock_take(&self->lock, folder, err) &&
      checkpoint_read(folder, &stored, &self->resumed, err) &&
      (!self->resumed || identity_check(task, &stored, folder, err)) &&
      kept_states_open(&self->states, task, self->resumed ? &stored : NULL, &is_later, err) &&
      (!self->resumed || load(self, &stored, err)) &&
      recording_open(&self->recording, &self->run, &self->lock, &self->states, self->resumed, err);
  archive_destroy(&stored);
  if (ok && run_has_slots(&self->run))
    traffic_create(&self->traffic, &self->recording, &self->scheduled);
  self->run.unsaved |= is_later || !folder_has(folder, CHECKPOINT_FILE);
  self->began = self->saved_at = clock_now();
  return ok;
}

double member_seconds(const member *self, double now) {
  return self->seconds_before + (self->ended ? self->ended : now) - self->began;
}

static bool write_checkpoint(member *self, const rank_usage *usage, error *err) {
  double seconds = member_seconds(self, clock_now());
  size_t ranks = (size_t)usage->ranks;
  archive contents = {0};
  run_save(&self->run, &contents);
  archive_real(&contents, "timing/seconds", &seconds);
  archive_reals(&contents, "timing/rank_busy_seconds", usage->busy_seconds, ranks);
  archive_bind(&contents, "timing/rank_cost", DSML_I64, 1, &ranks, usage->cost);
  timeline_save(&usage->timeline, &contents);
  kept_states *states = &self->states;
  bool ok = lock_check(&self->lock, err) && kept_states_attach(states, &contents, err) &&
            checkpoint_write(self->source.folder, &contents, err);
  kept_states_release(states, ok ? &contents : NULL);
  archive_destroy(&contents);
  self->run.unsaved = !ok;
  return ok;
}

bool member_drop_states(member *self, error *err) {
  if (!self->states.fresh || !kept_states_are_many(&self->states))
    return true;
  double seconds = member_seconds(self, clock_now());
  archive contents = {0};
  run_save(&self->run, &contents);
  archive_real(&contents, "timing/seconds", &seconds);
  bool ok = lock_check(&self->lock, err) && kept_states_note(&self->states, &contents, err);
  archive_destroy(&contents);
  return ok;
}

/* An opaque state may take longer to save than the job allows between saves. */
bool member_is_due(const member *self, double now) {
  double least = self->job->system->opaque ? 10 * self->save_seconds : 0;
  return now - self->saved_at >= fmax(self->job->checkpoint_every, least);
}

bool member_save(member *self, const rank_usage *usage, error *err) {
  double began = clock_now();
  bool is_due = self->run.unsaved && !self->run.unsound;
  bool ok = recording_keep_up(&self->recording, INFINITY, err) &&
            (!is_due || write_checkpoint(self, usage, err)) &&
            recording_fold(&self->recording, err);
  if (ok && is_due)
    recording_drop_saved(&self->recording);
  self->saved_at = clock_now();
  self->save_seconds = is_due ? self->saved_at - began : self->save_seconds;
  return ok;
}

bool member_write_status(const member *self, stop_reason reason, const char *message,
                         const rank_usage *ranks, error *err) {
  json_t *report =
      status_of_run(&self->run, member_seconds(self, clock_now()), reason, message, ranks);
  return json_write(&self->lock, STATUS_FILE, report, err);
}

bool member_submit(member *self, policy *schedule, bool *is_done, error *err) {
  const pending_round *pending = &self->run.pending;
  const round_part *missing;
  size_t count;
  if (!recording_recall(&self->recording, &missing, &count, err))
    return false;
  self->scheduled.round = pending->round;
  self->scheduled.cost = pending->cost;
  if (simulator_keeps_folders(self->job->system))
    self->scheduled.keep_from = best_folder_threshold(&self->recording.best, pending->number);
  *is_done = !count || !pending->cost;
  if (!*is_done)
    policy_submit(schedule, &self->scheduled, missing, count);
  return true;
}

bool member_lend(member *self, policy *schedule, size_t runs) {
  const run *source = &self->run;
  self->scheduled.round = source->pending.round;
  self->scheduled.cost = source->pending.cost;
  if (!policy_would_lend(schedule, &self->scheduled, runs) || self->stays_home ||
      self->job->system->opaque || source->phase != PHASE_TRAINING ||
      !self->job->checkpoint_every ||
      source->pending.number <= self->recording.journal.last_earlier_round)
    return false;
  /* Rank 0 copies each run, with its history, twice in a loan. */
  self->loan_seconds = fmax(1, schedule->usage.ranks / 16.0);
  policy_lend(schedule, &self->scheduled, clock_now());
  return self->is_lent = true;
}

void member_write_loan(void *context, byte_writer *to) {
  member *self = context;
  loan_write(&self->run,
             (loan_terms){self->loan_seconds, fmax(self->job->checkpoint_every, 0.05),
                          member_seconds(self, clock_now())},
             to);
}

void member_keep_returned(member *self, const piece_report *report) {
  self->stays_home = report->loan.has_failed;
  self->run.has_drawn |= report->loan.has_drawn;
  bytes_append(&self->returned, report->state.next, report->state.left);
}

bool member_take_back(member *self, error *err) {
  byte_writer state = self->returned;
  bool ok = !state.size || loan_take_back(&self->run, (byte_reader){state.data, state.size}, err);
  free(state.data);
  self->returned = (byte_writer){0};
  self->is_lent = false;
  return ok;
}

/* A score with noise takes all of the samples, so none is begun unless all fit. */
static bool is_quick(const member *self) {
  const double allowed_seconds = 0.25,
               rate = fmax(self->scheduled.seconds_per_cost, round_rate(&self->traffic.scheduled));
  const trial *next = &self->run.measurement.trial;
  double scores = self->run.has_drawn ? (double)self->job->summary_samples : (double)next->columns;
  return rate > 0 && rate * scores * (double)trial_cell_cost(next, 0) < allowed_seconds;
}

bool member_measure_if_quick(member *self, dispatcher *ranks, error *err) {
  run *source = &self->run;
  while (!source->measurement.done && is_quick(self) && run_ask(source, err)) {
    const round_part *missing;
    size_t count;
    if (!recording_recall(&self->recording, &missing, &count, err))
      return false;
    self->scheduled.round = source->pending.round;
    for (size_t i = 0; i < count; i++) {
      rectangle all = {0, 1, 0, source->measurement.trial.columns};
      piece_report report;
      dispatcher_run_here(ranks, &(piece){&self->scheduled, 0, missing ? missing[i].part : all},
                          &report);
      if (report.failed)
        return true; /* the next start meets it again, and can name the piece */
      if (!recording_take(&self->recording, &report, err))
        return false;
    }
    run_tell(source, 0, err);
  }
  return true;
}
