#include "trainer/member.h"

#include "base/clock.h"
#include "check/check.h"
#include "format/hdf5.h"
#include "model/guard.h"
#include "model/load.h"
#include "schedule/grain.h"
#include "systems/catalog.h"
#include "transport/world.h"

member *member_open(const sweep *runs, size_t index, error *err) {
  member *self = allocate(1, sizeof *self);
  self->index = index;
  sweep_member_create(&self->source, runs, index);
  self->job = job_open(&self->source.request, catalog_open, err);
  if (self->job)
    return self;
  if (err->status == STATUS_FAILED)
    error_prefix(err, "rank 0 on %s", world_host().text);
  member_close(self);
  return NULL;
}

void member_close(member *self) {
  traffic_destroy(&self->traffic);
  run_folder_close(&self->kept);
  run_destroy(&self->run);
  job_close(self->job);
  sweep_member_destroy(&self->source);
  json_decref(self->metrics);
  free(self->returned.data);
  free(self->scheduled.spec.bytes);
  free(self->scheduled.fingerprint);
  free(self);
}

bool member_resume(member *self, error *err) {
  job *task = self->job;
  run_create(&self->run, task);
  self->scheduled = (scheduled_round){.system = task->system,
                                      .spec = spec_of(&task->options, task->output, task->system),
                                      .always_share = task->always_share,
                                      .timed = task->keeps_evaluations,
                                      .owner = self};
  if (!(self->scheduled.fingerprint = simulator_fingerprint(task->system, &task->options, err)))
    return false;
  bool ok = run_folder_open(&self->kept, &self->run, self->source.folder,
                            self->scheduled.fingerprint, err);
  if (hdf5_is_thread_safe())
    self->kept.recording.aside.calls = (thread_calls){pthread_create, pthread_join};
  if (ok && run_has_slots(&self->run))
    traffic_create(&self->traffic, &self->kept.recording, &self->scheduled);
  self->began = self->saved_at = clock_now();
  return ok;
}

double member_seconds(const member *self, double now) {
  return self->kept.seconds_before + (self->ended ? self->ended : now) - self->began;
}

bool member_check(member *self, error *err) {
  const run *source = &self->run;
  /* A search may score its start alone first, which shows nothing of lanes. */
  const run_progress *done = &source->progress;
  bool is_first = !done->rounds || (done->rounds == 1 && done->cost == 1 && !run_has_slots(source));
  if (!is_first || source->phase != PHASE_TRAINING)
    return true;
  double rate = fmax(round_rate(&self->scheduled), round_rate(&self->traffic.scheduled));
  if (!run_has_slots(source))
    return !self->stepper.is_asked ||
           check_training(self->job, &source->pending.round, !run_is_in_doubt(source), rate, err);
  return (rate <= 0 && !source->expects_arrivals) ||
         check_training(self->job, &source->slots.round, false, rate, err);
}

bool member_note_files(member *self, const dispatcher *ranks, error *err) {
  const char *news =
      self->files_taken < ranks->files_size ? ranks->files + self->files_taken : NULL;
  self->files_taken = ranks->files_size;
  return (!news && self->kept.sources.has_scored) || run_folder_note_files(&self->kept, news, err);
}

bool member_record(member *self, const piece_report *report, error *err) {
  self->kept.recording.journal.holds_back = true;
  return recording_take(
      &self->kept.recording,
      (finished_piece){&report->piece, report->host, report->seconds, report->details}, err);
}

bool member_write_records(member *self, error *err) {
  self->kept.recording.journal.holds_back = false;
  return journal_write(&self->kept.recording.journal, err);
}

bool member_drop_states(member *self, error *err) {
  return !self->kept.states.fresh || !kept_states_are_many(&self->kept.states) ||
         run_folder_drop_states(&self->kept, member_seconds(self, clock_now()), err);
}

bool member_save_is_due(const member *self, double now) {
  /* An opaque state may take longer to save than the job allows between saves. */
  const double most_time_in_saves = 0.1;
  double least = self->job->system->opaque ? self->save_seconds / most_time_in_saves : 0;
  return !self->run.unsound && now - self->saved_at >= fmax(self->job->checkpoint_every, least);
}

bool member_save(member *self, const rank_usage *usage, error *err) {
  double began = clock_now();
  bool is_due = run_needs_saving(&self->run);
  bool ok = run_folder_save(&self->kept, member_seconds(self, began), usage, err);
  self->saved_at = clock_now();
  self->save_seconds = is_due ? self->saved_at - began : self->save_seconds;
  return ok;
}

bool member_submit(member *self, policy *schedule, bool *is_done, error *err) {
  const pending_round *pending = &self->run.pending;
  const round_part *missing;
  size_t count;
  if (!recording_recall(&self->kept.recording, &missing, &count, err))
    return false;
  self->scheduled.round = pending->round;
  self->scheduled.cost = pending->cost;
  if (simulator_keeps_folders(self->job->system))
    self->scheduled.keep_from =
        run_is_in_doubt(&self->run)
            ? INFINITY
            : best_folder_threshold(&self->kept.recording.best, pending->number);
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
      run_is_in_doubt(source) || self->job->system->opaque || source->phase != PHASE_TRAINING ||
      !self->job->checkpoint_every ||
      source->pending.number <= self->kept.recording.journal.last_earlier_round)
    return false;
  /* Rank 0 copies a run and its history twice for a loan, so it must not have too many to make. */
  const double most_loans_per_second = 16, shortest_loan = 1;
  self->loan_seconds = fmax(shortest_loan, schedule->usage.ranks / most_loans_per_second);
  self->stepper.is_asked = false;
  policy_lend(schedule, &self->scheduled, clock_now());
  return self->is_lent = true;
}

void member_write_loan(void *context, byte_writer *to) {
  member *self = context;
  loan_write(&self->run,
             (loan_terms){self->loan_seconds, fmax(self->job->checkpoint_every, GUARD_TICK),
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

/* A noisy answer needs all of its samples, so none is begun unless there is time for all. */
static bool is_quick(void *context) {
  const member *self = context;
  const double allowed_seconds = 0.25; /* of the second that mpirun leaves after TERM */
  double rate = fmax(self->scheduled.seconds_per_cost, round_rate(&self->traffic.scheduled));
  const trial *next = &self->run.measurement.trial;
  double scores = self->run.has_drawn ? (double)measurement_samples_due(&self->run.measurement)
                                      : (double)next->columns;
  return rate > 0 && !run_is_in_doubt(&self->run) &&
         rate * scores * (double)trial_cell_cost(next, 0) < allowed_seconds;
}

bool member_measure_if_quick(member *self, dispatcher *ranks, error *err) {
  run *source = &self->run;
  for (stepper quick = {source, self, is_quick}; run_step(&quick, 0, err) == STEP_ASKED;) {
    const round_part *missing;
    size_t count;
    if (!recording_recall(&self->kept.recording, &missing, &count, err))
      return false;
    self->scheduled.round = source->pending.round;
    for (size_t i = 0; i < count; i++) {
      rectangle all = {0, 1, 0, source->measurement.trial.columns};
      piece_report report;
      dispatcher_run_here(ranks, &(piece){&self->scheduled, 0, missing ? missing[i].part : all},
                          &report);
      if (report.failed)
        return true; /* the next start meets it again, and can name the piece */
      if (!member_record(self, &report, err) || !member_write_records(self, err))
        return false;
    }
  }
  return true;
}
