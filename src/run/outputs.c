#include "run/outputs.h"

#include "base/clock.h"
#include "run/console.h"
#include "run/folder.h"
#include "run/replay.h"
#include "run/status.h"
#include "run/summary.h"
#include "run/usage.h"

#include <inttypes.h>
#include <stdlib.h>

/* `source` is NULL for a sweep's own folder. */
static const folder_lock *lock_of(const session *self, const run *source) {
  return source ? &source->lock : &self->lock;
}

static bool may_write(session *self, const run *source) {
  error err;
  bool ours = lock_check(lock_of(self, source), &err);
  if (!ours)
    session_fail(self, source, &err);
  return ours;
}

static void write_json(session *self, const run *source, const char *file, json_t *contents) {
  error err;
  if (!may_write(self, source))
    json_decref(contents);
  else if (!json_write(lock_of(self, source)->folder, file, contents, &err))
    session_fail(self, source, &err);
}

static const char *message_for(const session *self, ending end) {
  return end.name && end.status != STATUS_OK && session_has_failed(self) ? self->failure.message
                                                                         : NULL;
}

static void write_sweep_status(session *self, ending end) {
  json_t *report =
      status_create(end, message_for(self, end), session_fraction(self), self->with.ranks->ranks);
  json_object_set_new(report, "members", json_integer((json_int_t)self->with.runs->count));
  json_object_set_new(report, "members_done", json_integer((json_int_t)self->retired));
  write_json(self, NULL, STATUS_FILE, report);
}

static void write_status(session *self, const run *source, ending end, const char *message) {
  write_json(self, source, STATUS_FILE,
             status_of_run(source, end, message, self->with.ranks->ranks));
}

void outputs_announce(session *self, const run *first) {
  const job *task = first->job;
  int ranks = self->with.ranks->ranks;
  console_say("Training %s with %s on %d rank%s, into %s", task->system->table.name,
              task->algorithm->table, ranks, ranks == 1 ? "" : "s", self->with.runs->folder);
  if (self->is_sweep)
    console_say("A sweep of %zu members", self->with.runs->count);
  else if (first->resumed)
    console_say("Resuming after generation %" PRId64, first->progress.generations);
  if (!job_has_stop_rule(task))
    console_say("The job has no stop rule, so it runs until stopped: Ctrl-C saves and stops it");
  if (self->is_sweep) {
    folder_remove(self->with.runs->folder, SUMMARY_FILE);
    write_sweep_status(self, GOING_ON);
  }
  self->announced = true;
}

void outputs_begin_run(session *self, run *source) {
  folder_remove(source->folder, SUMMARY_FILE);
  folder_remove(source->folder, FAILED_PIECE_FILE);
  write_status(self, source, GOING_ON, NULL);
  outputs_save(self, source);
}

void outputs_save(session *self, run *source) {
  error err;
  if (source->unsaved && !self->crashed && may_write(self, source) &&
      !run_save(source, self->with.ranks, &err))
    session_fail(self, source, &err);
}

static void beat(session *self, const run *source) {
  error err;
  if (!lock_renew(lock_of(self, source), &err))
    session_fail(self, source, &err);
  else if (source)
    write_status(self, source, GOING_ON, NULL);
  else
    write_sweep_status(self, GOING_ON);
}

static void show_progress(session *self, double now) {
  char *line;
  if (self->is_sweep) {
    line = text_format("%zu of %zu members done", self->retired, self->with.runs->count);
  } else if (!self->active[0]->run->progress.generations) {
    line = text_copy("in the first generation");
  } else {
    const run *only = self->active[0]->run;
    line = text_format("%s %.6g  generation %" PRId64 "  cost %.3g",
                       simulator_score_name(only->job->system), only->progress.score,
                       only->progress.generations, (double)only->progress.cost);
  }
  double fraction = session_fraction(self), elapsed = now - self->began;
  double left = elapsed * (1 - fraction) / (fraction - self->first_fraction);
  double allowed = self->interruption.wall_time_end - now;
  console_progress(line,
                   isnan(fraction) && isfinite(allowed) ? elapsed / (elapsed + allowed) : fraction,
                   fmax(fmin(left, allowed), 0));
  free(line);
}

void outputs_keep_up(session *self, double now) {
  /* More often at first, when someone is likeliest to be looking. */
  double interval = fmin(fmax((now - self->began) / 3, 0.25), HEARTBEAT_SECONDS);
  bool beat_due = now - self->status_written >= interval;
  for (size_t i = 0; i < self->active_count && !self->end.name; i++) {
    run *source = self->active[i]->run;
    if (now - source->saved_at >= source->job->checkpoint_every)
      outputs_save(self, source);
    if (beat_due)
      beat(self, source);
  }
  if (beat_due && self->is_sweep)
    beat(self, NULL);
  if (beat_due)
    self->status_written = now;
  if (self->active_count && console_wants_progress(now))
    show_progress(self, now);
}

void outputs_failed_piece(session *self, const piece_failure *failure) {
  if (session_has_failed(self))
    return;
  error err = failure->error, unsaved;
  err.status = STATUS_FAILED;
  if (!failure->piece.order) {
    error_prefix(&err, "rank %d, in setup", failure->rank);
    session_fail(self, NULL, &err);
    return;
  }
  const run *owner = failure->piece.order->owner;
  char *part = piece_describe(&failure->piece);
  error_prefix(&err, "rank %d, generation %" PRId64 ", %s", failure->rank,
               owner->progress.generations + (owner->phase == PHASE_TRAINING), part);
  free(part);
  if (self->is_sweep)
    error_prefix(&err, "%s", owner->folder);
  session_fail(self, owner, &err);
  if (may_write(self, owner) && piece_save(&failure->piece, err.message, owner->folder, &unsaved))
    console_note("to run that piece alone: dsml replay %s", owner->folder);
}

/* NULL unless the run failed by itself. The caller frees it. */
static char *own_failure(const session *self, const run *source) {
  if (source->end.status != STATUS_FAILED || session_has_failed(self))
    return NULL;
  return text_format("no candidate had a finite %s in the last %" PRId64 " generations",
                     simulator_score_name(source->job->system),
                     source->progress.barren_generations);
}

void outputs_end_run(session *self, const member *item) {
  run *source = item->run;
  const job *task = source->job;
  error err;
  if (task->algorithm->write && !self->crashed && may_write(self, source) &&
      !task->algorithm->write(task->search, source->folder, &err))
    session_fail(self, source, &err);
  if (self->culprit == source)
    run_interrupt(source, self->end);

  char *barren = own_failure(self, source);
  if (barren)
    console_note("%s: %s", source->folder, barren);
  self->member_failed |= barren != NULL;
  json_t *summary = summary_create(source, item->metrics);
  json_t *usage = usage_summary(self->with.ranks, clock_now() - self->began);
  json_object_set_new(summary, "ranks", usage);
  json_array_set(self->summaries, item->index, summary);
  write_json(self, source, SUMMARY_FILE, summary);
  if (self->culprit == source)
    run_interrupt(source, self->end);
  write_status(self, source, source->end, barren ? barren : message_for(self, source->end));
  free(barren);
  if (!self->is_sweep && !session_has_failed(self)) {
    summary_say(summary, source);
    /* Pieces that are still running have not been counted. */
    if (!self->stuck)
      usage_say(usage);
  }
  lock_release(&source->lock);
}

/* Members that this start did not reach keep the rows that earlier starts gave them. */
static void recall_summaries(session *self) {
  for (size_t i = self->started; i < self->with.runs->count; i++) {
    sweep_member source;
    sweep_member_create(&source, self->with.runs, i);
    json_t *summary = json_read(source.folder, SUMMARY_FILE);
    if (summary)
      json_array_set_new(self->summaries, i, summary);
    sweep_member_destroy(&source);
  }
}

static ending sweep_ending(const session *self) {
  return self->end.name ? self->end : self->member_failed ? END_NON_FINITE : END_SWEEP;
}

static void end_sweep(session *self) {
  error err;
  recall_summaries(self);
  if (may_write(self, NULL) && !sweep_report(self->with.runs, self->summaries, &err))
    session_fail(self, NULL, &err);
  double seconds = clock_now() - self->began;
  json_t *usage = usage_summary(self->with.ranks, seconds);
  console_say("Sweep %s after %s", ending_state(sweep_ending(self)), duration_text(seconds).text);
  usage_say(usage);
  write_json(self, NULL, SUMMARY_FILE,
             json_pack("{s:s, s:I, s:f, s:o}", "stop_reason", sweep_ending(self).name, "members",
                       (json_int_t)self->with.runs->count, "seconds", seconds, "ranks", usage));
  write_sweep_status(self, sweep_ending(self));
}

void outputs_end(session *self) {
  if (self->is_sweep && self->announced)
    end_sweep(self);
  lock_release(&self->lock);
  if (session_has_failed(self))
    return;
  if (!self->announced)
    console_say("Stopped (%s) while the system was being set up", self->end.name);
  else if (self->end.name)
    console_say("Saved in %s; the same command goes on from there", self->with.runs->folder);
  else
    console_say("Results are in %s", self->with.runs->folder);
}
