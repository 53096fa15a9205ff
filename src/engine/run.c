#include "engine/run.h"

#include "base/pcg.h"
#include "engine/identity.h"

#include <stdlib.h>
#include <string.h>

static void bind_progress(run_progress *progress, archive *store) {
  archive_integer(store, "progress/rounds", &progress->rounds);
  archive_integer(store, "progress/generations", &progress->generations);
  archive_integer(store, "progress/mid_generation", &progress->mid_generation);
  archive_integer(store, "progress/cost", &progress->cost);
  archive_integer(store, "progress/non_finite", &progress->non_finite);
  archive_integer(store, "progress/barren_generations", &progress->barren_generations);
  archive_real(store, "progress/score", &progress->score);
  archive_real(store, "progress/target/proven", &progress->proven);
  archive_integer(store, "progress/target/check_due", &progress->check_due);
  archive_integer(store, "progress/target/checked_at", &progress->checked_at);
  archive_integer(store, "progress/target/check_cost", &progress->check_cost);
}

static void bind_run(run *self, archive *store, void *answer) {
  const job *source = self->job;
  bind_progress(&self->progress, store);
  history_bind(&self->history, store);
  state_bind(source->system, store, "state", answer);
  source->algorithm->bind(source->search, store, store->loading ? answer : NULL);
}

void run_create(run *self, job *source) {
  *self = (run){source, identity_of_files(source), {.score = NAN, .proven = NAN, .check_cost = 2}};
  history_create(&self->history, source);
  measurement_create(&self->measurement, source);
}

void run_destroy(run *self) {
  history_destroy(&self->history);
  measurement_destroy(&self->measurement);
  free(self->files);
}

void run_save(run *self, archive *store) {
  const job *source = self->job;
  char *resolved = options_resolved(&source->options, NULL);
  archive_set_text(store, "version", DSML_VERSION);
  archive_set_text(store, "job", resolved);
  archive_set_text(store, "job_folder", source->options.folder);
  archive_set_text(store, "files", self->files);
  job_save(source, store);
  bind_run(self, store, (void *)source->algorithm->answer(source->search));
  free(resolved);
}

bool run_load(run *self, archive *stored, error *err) {
  const char *files = archive_text(stored, "files");
  /* A changed data file may change the state without a round. */
  self->unsaved = strcmp(self->files, files ? files : "") != 0;
  void *answer = state_create(self->job->system);
  bind_run(self, stored, answer);
  free(answer);
  /* Whatever made scores non-finite may have been mended. */
  if (self->progress.barren_generations >= self->job->stop.non_finite)
    self->progress.barren_generations = 0;
  return archive_check(stored, err);
}

static bool meets_target(const job *source, double score) {
  double sign = simulator_sign(source->system);
  return sign * score >= sign * source->stop.target;
}

static stop_reason own_ending(const run *self) {
  const job *source = self->job;
  const run_progress *done = &self->progress;
  if (meets_target(source, done->proven))
    return STOP_TARGET;
  /* A run too short to reach the limit has failed all the same if no score was ever finite. */
  bool never_finite = done->generations && done->barren_generations == done->generations;
  if (done->barren_generations >= source->stop.non_finite)
    return STOP_NON_FINITE;
  if (source->stop.generations && done->generations >= source->stop.generations)
    return never_finite ? STOP_NON_FINITE : STOP_GENERATIONS;
  if (source->stop.cost && done->cost >= source->stop.cost && !done->mid_generation)
    return never_finite ? STOP_NON_FINITE : STOP_COST;
  const algorithm *table = source->algorithm;
  return table->finished ? table->finished(source->search) : STOP_NONE;
}

static uint64_t key_for(const run *self, uint64_t purpose) {
  return key_child(key_child(self->job->key, purpose), (uint64_t)self->progress.rounds);
}

static void begin_summary(run *self, stop_reason reason) {
  self->stop = reason;
  self->phase = PHASE_SUMMARY;
  measurement_begin(&self->measurement, key_for(self, KEY_SUMMARY));
}

/* The answer must pass the target by two standard errors. */
static void end_check(run *self) {
  const measurement *check = &self->measurement;
  run_progress *done = &self->progress;
  done->cost += check->cost;
  done->check_cost = check->cost;
  done->checked_at = done->cost;
  done->check_due = false;
  done->proven =
      check->result.mean - simulator_sign(self->job->system) * 2 * check->result.standard_error;
  self->phase = PHASE_TRAINING;
  self->unsaved = true;
}

bool run_goes_on(run *self) {
  if (self->phase == PHASE_TRAINING && self->progress.check_due) {
    self->phase = PHASE_CHECKING;
    measurement_begin(&self->measurement, key_for(self, KEY_CHECKS));
  }
  if (self->phase == PHASE_CHECKING && self->measurement.done)
    end_check(self);
  if (self->phase == PHASE_TRAINING) {
    stop_reason reason = own_ending(self);
    if (reason)
      begin_summary(self, reason);
  }
  return self->phase != PHASE_SUMMARY || !self->measurement.done;
}

bool run_ask(run *self, error *err) {
  const job *source = self->job;
  trial_round *round = &self->round;
  if (self->phase != PHASE_TRAINING)
    *round = (trial_round){&self->measurement.trial, 1};
  else if (!source->algorithm->ask(source->search, key_for(self, KEY_ROUNDS), round, err))
    return false;
  self->round_cost = round_cost(round);
  return true;
}

/* A generation's scores may be lucky, or belong to the answer's futures, so the target is checked
 * on the answer itself: soon when they pass it, and otherwise at a hundredth of the cost. */
static void plan_check(run *self, const outcome *result) {
  run_progress *done = &self->progress;
  done->proven = result->exact ? result->score : NAN;
  if (result->exact || isnan(self->job->stop.target))
    return;
  int64_t spacing = meets_target(self->job, result->best) ? 10 : 100;
  done->check_due = done->cost - done->checked_at >= spacing * done->check_cost;
}

bool run_tell(run *self, double seconds, error *err) {
  if (self->phase != PHASE_TRAINING) {
    measurement_take(&self->measurement);
    return true;
  }
  const job *source = self->job;
  run_progress *done = &self->progress;
  outcome result = {0};
  self->unsound = true;
  source->algorithm->tell(source->search, key_for(self, KEY_ROUNDS), &self->round, &result);
  if (result.failure) {
    *err = *result.failure;
    return false;
  }
  self->unsound = false;
  done->rounds++;
  done->cost += self->round_cost;
  done->mid_generation = !result.generation;
  self->unsaved = true;
  if (!result.generation)
    return true;
  done->generations++;
  done->score = result.score;
  done->non_finite += result.non_finite;
  done->barren_generations = isfinite(result.best) ? 0 : done->barren_generations + 1;
  history_record(&self->history, done->generations, done->cost, seconds, &result,
                 source->algorithm->answer(source->search));
  plan_check(self, &result);
  return true;
}

void run_interrupt(run *self, stop_reason reason) {
  if (self->phase != PHASE_SUMMARY)
    begin_summary(self, reason);
  self->stop = reason;
}

double run_fraction(const run *self) {
  const stop_rules *stop = &self->job->stop;
  double fraction = NAN;
  if (stop->generations)
    fraction = (double)self->progress.generations / (double)stop->generations;
  if (stop->cost)
    fraction = fmax(fraction, (double)self->progress.cost / (double)stop->cost);
  return fraction > 1 ? 1 : fraction;
}
