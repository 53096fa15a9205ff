#include "library/loop.h"

#include "base/clock.h"
#include "base/text.h"
#include "format/folder.h"
#include "format/toml.h"
#include "summary/status.h"
#include "summary/summary.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SOURCE "the job"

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
  stop_reason reason = self->ended ? self->run.stop : STOP_NONE;
  json_t *status = status_of_run(&self->run, loop_seconds(self), reason, NULL, &(rank_usage){1});
  return json_write(&self->kept.lock, STATUS_FILE, status, err);
}

static bool save(dsml_search *self, error *err) {
  rank_usage usage = {1, .busy_seconds = &self->busy_seconds, .cost = &self->run.progress.cost};
  self->saved_at = clock_now();
  return run_folder_save(&self->kept, loop_seconds(self), &usage, err);
}

static bool open_folder(dsml_search *self, error *err) {
  if (!run_folder_open(&self->kept, &self->run, self->folder, err))
    return false;
  folder_remove(self->folder, SUMMARY_FILE);
  self->evaluations = self->run.progress.cost;
  return write_status(self, err) && save(self, err);
}

static bool end(dsml_search *self, error *err) {
  self->ended = clock_now();
  self->batch.count = self->batch.open = 0;
  if (!self->kept.recording.run)
    return true;
  bool ok = save(self, err) &&
            json_write(&self->kept.lock, SUMMARY_FILE, loop_summary(self), err) &&
            write_status(self, err);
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
  batch_fill(&self->batch, pending, missing, count);
  return true;
}

static bool tell_round(dsml_search *self, error *err) {
  if (self->run.phase == PHASE_TRAINING)
    self->told.size = 0;
  self->leader_score = NAN;
  return run_tell(&self->run, loop_seconds(self), err);
}

static bool ask_next(dsml_search *self, error *err) {
  for (;;) {
    if (!run_goes_on(&self->run))
      return end(self, err);
    if (self->run.phase == PHASE_TRAINING && clock_now() - self->began >= self->job->stop.wall_time)
      return loop_stop(self, STOP_WALL_TIME, err);
    if (!run_ask(&self->run, err) || !recall(self, err))
      return false;
    if (self->batch.count)
      return true;
    if (!tell_round(self, err))
      return false;
  }
}

bool loop_open(dsml_search *self, archive *stored, error *err) {
  job_request request = {&self->given,     SOURCE,
                         self->job_folder, self->folder ? self->folder : self->job_folder,
                         self->folder,     .stored = stored,
                         .workers = 1};
  self->began = self->beat_at = clock_now();
  self->leader_score = NAN;
  if (!toml_parse(self->text, strlen(self->text), SOURCE, &self->given, err) ||
      !(self->job = job_open(&request, caller_open, err)) || !check_job(self, err))
    return false;
  run_create(&self->run, self->job);
  self->leader = allocate(1, self->job->system->fields->bytes);
  self->record.wanted.timed = self->folder && self->job->keeps_evaluations;
  /* It stands for the checksum of a model's file. */
  int64_t digest = caller_digest(self->job->system);
  if (digest)
    text_append(&self->run.files, "%08x system.function\n", (unsigned)digest);
  if (stored) {
    archive_real(stored, "timing/seconds", &self->kept.seconds_before);
    archive_integer(stored, "library/evaluations", &self->evaluations);
  }
  return (!stored || run_load(&self->run, stored, err)) &&
         (!self->folder || open_folder(self, err)) && ask_next(self, err);
}

bool loop_stop(dsml_search *self, stop_reason reason, error *err) {
  if (self->ended)
    return true;
  run_interrupt(&self->run, reason);
  return end(self, err);
}

void loop_destroy(dsml_search *self) {
  run_folder_close(&self->kept);
  batch_destroy(&self->batch);
  recorder_destroy(&self->record);
  run_destroy(&self->run);
  job_close(self->job);
  settings_destroy(&self->given);
  free(self->told.data);
  free(self->entry.data);
  free(self->leader);
  free(self->text);
  free(self->job_folder);
  free(self->folder);
  free(self->shown);
}

static bool write_down(dsml_search *self, round_part cell, double seconds, error *err) {
  pending_round *pending = &self->run.pending;
  const cell_details *details = &self->record.found;
  pending_record(pending, cell, details, seconds, "", &self->entry);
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

bool loop_tell(dsml_search *self, size_t index, const dsml_evaluation *told, error *err) {
  point_batch *batch = &self->batch;
  const simulator *system = self->job->system;
  trial cell = batch_trial(batch, &self->run.pending, index);
  if (!caller_record(system, &cell, told, &self->record, err))
    return false;
  self->run.pending.round.trials[batch->cells[index].trial].drew |= self->record.found.drew;
  batch->is_told[index] = true;
  batch->open--;
  self->evaluations++;
  self->busy_seconds += told->seconds;
  if (isfinite(*cell.sums) && !(simulator_sign(system) * (*cell.sums - self->leader_score) <= 0)) {
    self->leader_score = *cell.sums;
    memcpy(self->leader, batch->points + index * system->fields->count, system->fields->bytes);
  }
  self->is_broken = !write_down(self, batch->cells[index], told->seconds, err) ||
                    (!batch->open && !(tell_round(self, err) && ask_next(self, err)));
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
  return recording_keep_up(&self->kept.recording, now, err) &&
         (now - self->saved_at < self->job->checkpoint_every || save(self, err)) &&
         (now - self->beat_at < 1 || loop_beat(self, err));
}

const double *loop_best(dsml_search *self, double *score) {
  const job *task = self->job;
  const run *source = &self->run;
  answer_scoring known = {0};
  task->algorithm->scoring(task->search, &known);
  *score = source->phase == PHASE_SUMMARY && source->measurement.done
               ? source->measurement.result.mean
           : known.recorded ? known.mean
                            : source->progress.score;
  /* A search that is stopped within a batch should not lose that batch's best. */
  bool scores_compare = (known.recorded || isnan(*score)) && !task->constraints.count &&
                        task->algorithm->answers_with_best;
  if (!scores_compare || isnan(self->leader_score) || source->phase != PHASE_TRAINING ||
      simulator_sign(task->system) * (self->leader_score - *score) <= 0)
    return task->algorithm->answer(task->search);
  *score = self->leader_score;
  return self->leader;
}

json_t *loop_summary(dsml_search *self) {
  json_t *summary = summary_create(&self->run, loop_seconds(self), NULL);
  json_object_set_new(summary, "evaluations", json_integer(self->evaluations));
  if (!self->ended)
    json_object_set_new(summary, "stop_reason", json_null());
  return summary;
}
