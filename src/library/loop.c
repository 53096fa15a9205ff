#include "library/loop.h"

#include "base/clock.h"
#include "base/text.h"
#include "engine/doubt.h"
#include "format/folder.h"
#include "format/toml.h"
#include "summary/status.h"
#include "summary/summary.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SOURCE "the job"

/* A score that took this long is worth a sync of its own, since the next tell may be hours away. */
static const double slow_score_seconds = 0.5;
static const double beat_seconds = 1;

double loop_seconds(const dsml_search *self) {
  return self->kept.seconds_before + (self->ended ? self->ended : clock_now()) - self->began;
}

static bool check_job(dsml_search *self, error *err) {
  options *keys = &self->job->options;
  if (!self->job->algorithm->asks_for_points)
    options_reject(keys, self->job->algorithm->table, "needs dsml-train");
  if (self->job->setup.slots.count)
    options_reject(keys, self->job->algorithm->slots_key,
                   "must be \"generation\" here; by arrival needs dsml-train");
  return options_check(keys, err);
}

static bool write_status(dsml_search *self, error *err) {
  if (!self->kept.has_begun)
    return true;
  stop_reason reason = self->ended ? self->run.stop : STOP_NONE;
  char *failure = reason ? run_failure(&self->run) : NULL;
  json_t *status = status_of_run(&self->run, loop_seconds(self), reason, failure, &(rank_usage){1});
  free(failure);
  return json_write(&self->kept.lock, STATUS_FILE, status, err);
}

static bool save(dsml_search *self, error *err) {
  rank_usage usage = {1, .busy_seconds = &self->busy_seconds, .cost = &self->run.progress.cost};
  self->saved_at = clock_now();
  return run_folder_save(&self->kept, loop_seconds(self), &usage, err);
}

static bool open_folder(dsml_search *self, error *err) {
  bool ok = run_folder_open(&self->kept, &self->run, self->folder, NULL, err);
  self->evaluations = self->run.progress.cost;
  return ok;
}

static bool begin_if_due(dsml_search *self, error *err) {
  return !self->folder || !run_folder_may_begin(&self->kept) ||
         (run_folder_begin(&self->kept, err) && write_status(self, err) && save(self, err));
}

static bool end(dsml_search *self, error *err) {
  self->ended = clock_now();
  self->batch.count = self->batch.open = 0;
  if (!self->kept.recording.run)
    return true;
  bool ok =
      !self->kept.has_begun ||
      (save(self, err) && json_write(&self->kept.lock, SUMMARY_FILE, loop_summary(self), err) &&
       write_status(self, err));
  run_folder_close(&self->kept);
  return ok;
}

/* Answers what it can of the round from the journal, or from what was saved. */
static bool recall(dsml_search *self, error *err) {
  pending_round *pending = &self->run.pending;
  const round_part *missing = NULL;
  size_t count = pending->round.count;
  if (self->folder && !recording_recall(&self->kept.recording, &missing, &count, err))
    return false;
  record earlier;
  for (byte_reader from = {self->told.data, self->told.size};
       !self->folder && from.left && record_next(&from, &earlier);)
    pending_recall(pending, &earlier);
  if (!self->folder && pending->trials)
    missing = pending_missing(pending, &count);
  self->is_handed = false;
  point_batch_fill(&self->batch, pending, missing, count);
  return true;
}

static bool has_time(void *context) {
  const dsml_search *self = context;
  return self->run.phase != PHASE_TRAINING || clock_now() - self->began < self->job->stop.wall_time;
}

/* Steps until there are points for the caller, or the run has ended. */
static bool next_batch(dsml_search *self, error *err) {
  do {
    if (self->stepper.is_asked && self->run.phase == PHASE_TRAINING)
      self->told.size = 0;
    self->leader_score = NAN;
    step_result result = run_step(&self->stepper, loop_seconds(self), err);
    if (result != STEP_FAILED && !begin_if_due(self, err))
      return false;
    if (result == STEP_PAUSED)
      return loop_stop(self, STOP_WALL_TIME, err);
    if (result == STEP_OVER)
      return end(self, err);
    if (result == STEP_FAILED || !recall(self, err))
      return false;
  } while (!self->batch.count);
  self->batch_at = self->folder ? clock_now() : 0;
  return true;
}

bool loop_open(dsml_search *self, archive *stored, const void *start, error *err) {
  job_request request = {&self->given,     SOURCE,
                         self->job_folder, self->folder ? self->folder : self->job_folder,
                         self->folder,     .stored = stored,
                         .workers = 1,     .start = start};
  self->began = self->beat_at = clock_now();
  self->stepper = (stepper){&self->run, self, has_time};
  if (!toml_parse(self->text, strlen(self->text), SOURCE, &self->given, err) ||
      !(self->job = job_open(&request, caller_open, err)) || !check_job(self, err))
    return false;
  run_create(&self->run, self->job);
  self->best = allocate(self->job->system->fields->count, sizeof(double));
  self->record.wanted.timed = self->folder && self->job->keeps_evaluations;
  if (stored) {
    archive_real(stored, "timing/seconds", &self->kept.seconds_before);
    archive_integer(stored, "library/evaluations", &self->evaluations);
  }
  if (stored && !run_load(&self->run, stored, err))
    return false;
  /* It was saved before it had been told whether its folder's scores still hold. */
  if (stored && archive_text(stored, "doubt")) {
    doubt_raise(&self->run, text_copy(archive_text(stored, "doubt")));
    doubt_test(&self->run);
  }
  return (!self->folder || open_folder(self, err)) && next_batch(self, err);
}

bool loop_stop(dsml_search *self, stop_reason reason, error *err) {
  if (self->ended)
    return true;
  run_interrupt(&self->run, reason);
  return end(self, err);
}

void loop_destroy(dsml_search *self) {
  run_folder_close(&self->kept);
  point_batch_destroy(&self->batch);
  recorder_destroy(&self->record);
  run_destroy(&self->run);
  job_close(self->job);
  settings_destroy(&self->given);
  free(self->told.data);
  free(self->entry.data);
  free(self->best);
  free(self->text);
  free(self->job_folder);
  free(self->folder);
  free(self->shown);
}

static bool write_down(dsml_search *self, round_part cell, double seconds, error *err) {
  pending_round *pending = &self->run.pending;
  const cell_details *details = &self->record.found;
  pending_record(pending, cell, details, seconds, "", &self->entry);
  if (!run_is_in_doubt(&self->run))
    bytes_append(&self->told, self->entry.data, self->entry.size);
  if (!self->folder) {
    pending_take(pending, cell, details);
    return true;
  }
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  scheduled_round source = {.round = pending->round, .system = self->job->system};
  piece work = {&source, cell.trial, cell.part, .cost = 1};
  return recording_take(&self->kept.recording, (finished_piece){&work, host, seconds, details},
                        err);
}

static bool gives_output(const dsml_evaluation *told, const char *name) {
  for (size_t i = 0; i < told->output_count; i++)
    if (strcmp(told->output_names[i], name) == 0)
      return true;
  return false;
}

bool loop_admits(const dsml_search *self, const dsml_evaluation *told, error *err) {
  const run *source = &self->run;
  if (self->job->system->has_residuals ? !told->residual_count && isfinite(told->score)
                                       : told->residual_count > 0)
    return FAIL(err, STATUS_USAGE,
                "an evaluation has residuals if, and only if, system.residuals is true");
  if (!(told->seconds >= 0 && told->seconds < INFINITY))
    return FAIL(err, STATUS_USAGE, "an evaluation's seconds must be finite and at least 0");
  bool has_failed = !told->residual_count && !isfinite(told->score);
  for (size_t i = 0; i < told->residual_count; i++)
    has_failed |= !isfinite(told->residuals[i]);
  if (has_failed || source->phase != PHASE_TRAINING)
    return true;
  size_t known = (size_t)(source->progress.residual_count ? source->progress.residual_count
                                                          : *source->pending.residual_counts);
  if (known && known != told->residual_count)
    return FAIL(err, STATUS_USAGE, "the model is at fault: " RESIDUALS_DIFFER, told->residual_count,
                known);
  /* Once an output has been seen its name is right, and a score without it counts as infeasible. */
  const constraint_list *limits = &self->job->constraints;
  bool names_are_right = source->progress.has_outputs || !isnan(self->leader_score);
  for (size_t i = 0; !names_are_right && i < limits->output_count; i++)
    if (!gives_output(told, limits->outputs[i]))
      return run_refuse_output(source, i, err);
  return true;
}

bool loop_tell(dsml_search *self, size_t index, const dsml_evaluation *told, error *err) {
  point_batch *batch = &self->batch;
  const simulator *system = self->job->system;
  trial cell = point_batch_trial(batch, &self->run.pending, index);
  if (!caller_record(system, &cell, told, &self->record, err))
    return false;
  self->run.pending.round.trials[batch->cells[index].trial].drew |= self->record.found.drew;
  batch->is_told[index] = true;
  batch->open--;
  self->evaluations += !run_is_in_doubt(&self->run);
  self->busy_seconds += told->seconds;
  if (isfinite(*cell.sums) && !(simulator_sign(system) * (*cell.sums - self->leader_score) <= 0)) {
    self->leader_score = *cell.sums;
    self->leader = batch->cells[index];
  }
  /* Without the caller's word for it, only a whole batch's time is known. */
  double seconds = self->folder && !batch->open ? clock_now() - self->batch_at : 0;
  self->has_slow_scores |= fmax(seconds, told->seconds) >= slow_score_seconds;
  self->is_broken = !write_down(self, batch->cells[index], told->seconds, err) ||
                    (!batch->open && !next_batch(self, err));
  return !self->is_broken;
}

bool loop_beat(dsml_search *self, error *err) {
  if (!self->folder || self->ended)
    return true;
  if (!recording_keep_up(&self->kept.recording, INFINITY, err) ||
      !lock_renew(&self->kept.lock, err))
    return false;
  self->beat_at = clock_now();
  return write_status(self, err);
}

bool loop_keep_up(dsml_search *self, error *err) {
  if (!self->folder || self->ended)
    return true;
  double now = clock_now();
  bool syncs_at_once = self->has_slow_scores;
  self->has_slow_scores = false;
  return recording_keep_up(&self->kept.recording, syncs_at_once ? INFINITY : now, err) &&
         (now - self->saved_at < self->job->checkpoint_every || save(self, err)) &&
         (now - self->beat_at < beat_seconds || loop_beat(self, err));
}

const double *loop_best(dsml_search *self, double *score) {
  const job *task = self->job;
  const run *source = &self->run;
  answer_scoring known = {0};
  bool has_front = task->system->objectives.count;
  if (!has_front) /* its hypervolume takes too long to work out after every batch */
    task->algorithm->scoring(task->search, &known);
  *score = source->phase == PHASE_SUMMARY && source->measurement.done
               ? source->measurement.result.mean
           : known.recorded ? known.mean
                            : source->progress.score;
  if (run_is_in_doubt(source))
    *score = NAN;
  /* A search that is stopped within a batch should not lose that batch's best. */
  bool scores_compare = (known.recorded || isnan(*score)) && !task->constraints.output_count &&
                        task->algorithm->answers_with_best;
  const field *point = task->system->fields;
  if (!scores_compare || isnan(self->leader_score) || source->phase != PHASE_TRAINING ||
      simulator_sign(task->system) * (self->leader_score - *score) <= 0) {
    memcpy(self->best, task->algorithm->answer(task->search), point->bytes);
  } else {
    *score = self->leader_score;
    cell_copy_point(&source->pending, self->leader, self->best);
  }
  reals_widen(point->type, self->best, point->count);
  return self->best;
}

json_t *loop_summary(dsml_search *self) {
  json_t *summary = summary_create(&self->run, loop_seconds(self), NULL);
  json_object_set_new(summary, "evaluations", json_integer(self->evaluations));
  if (!self->ended)
    json_object_set_new(summary, "stop_reason", json_null());
  char *failure = self->ended ? run_failure(&self->run) : NULL;
  if (failure)
    json_object_set_new(summary, "failure", json_string(failure));
  free(failure);
  return summary;
}
