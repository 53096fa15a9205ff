#include "run/run.h"

#include "base/clock.h"
#include "base/pcg.h"
#include "run/folder.h"
#include "run/identity.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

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

static void bind_run(run *self, archive *store, void *answer, double *seconds) {
  const job *source = self->job;
  bind_progress(&self->progress, store);
  history_bind(&self->history, store);
  state_bind(source->system, store, "state", answer);
  source->algorithm->bind(source->search, store, store->loading ? answer : NULL);
  archive_real(store, "timing/seconds", seconds);
}

static bool resume(run *self, archive *stored, error *err) {
  const char *stored_job = archive_text(stored, "job"), *files = archive_text(stored, "files");
  if (!identity_check(self->job, stored_job ? stored_job : "", err)) {
    error difference = *err;
    return FAIL(err, STATUS_USAGE,
                "%s in the run in %s. Change it back to resume, or start anew with --fresh or "
                "another --output",
                difference.message, self->folder);
  }
  identity_note_changed_files(self->files, files ? files : "");
  /* A changed data file may change the state without a round. */
  self->unsaved = strcmp(self->files, files ? files : "") != 0;
  void *answer = state_create(self->job->system);
  bind_run(self, stored, answer, &self->seconds_before);
  free(answer);
  /* Whatever made scores non-finite may have been mended. */
  if (self->progress.barren_generations >= self->job->stop.non_finite)
    self->progress.barren_generations = 0;
  if (archive_check(stored, err))
    return true;
  error_prefix(err, "%s/%s", self->folder, CHECKPOINT_FILE);
  return false;
}

run *run_open(job *source, const char *folder, error *err) {
  run *self = allocate(1, sizeof *self);
  *self = (run){
      .job = source,
      .folder = text_copy(folder),
      .files = identity_of_files(source),
      .progress = {.score = NAN, .proven = NAN, .check_cost = 2},
      .order = {.job = source, .spec = spec_of(&source->options, source->output), .owner = self}};
  history_create(&self->history, source);
  measurement_create(&self->measurement, source);
  archive stored = {0};
  bool ok = lock_take(&self->lock, folder, err) &&
            checkpoint_read(folder, &stored, &self->resumed, err) &&
            (!self->resumed || resume(self, &stored, err));
  archive_destroy(&stored);
  self->unsaved |= !folder_has(folder, CHECKPOINT_FILE);
  self->began = self->saved_at = clock_now();
  if (ok)
    return self;
  run_close(self);
  return NULL;
}

void run_close(run *self) {
  if (!self)
    return;
  lock_release(&self->lock);
  history_destroy(&self->history);
  measurement_destroy(&self->measurement);
  free(self->order.spec.bytes);
  free(self->files);
  free(self->folder);
  free(self);
}

bool run_save(run *self, const executor *ranks, error *err) {
  double began = clock_now(), seconds = run_seconds(self);
  const job *source = self->job;
  archive contents = {0};
  char *resolved = options_resolved(&source->options, NULL);
  archive_set_text(&contents, "version", DSML_VERSION);
  archive_set_text(&contents, "job", resolved);
  archive_set_text(&contents, "job_folder", source->options.folder);
  archive_set_text(&contents, "files", self->files);
  job_save(source, &contents);
  bind_run(self, &contents, (void *)source->algorithm->answer(source->search), &seconds);
  size_t count = (size_t)ranks->ranks;
  archive_reals(&contents, "timing/rank_busy_seconds", ranks->usage.busy_seconds, count);
  archive_bind(&contents, "timing/rank_cost", DSML_I64, 1, &count, ranks->usage.cost);
  bool ok = checkpoint_write(self->folder, &contents, err);
  archive_destroy(&contents);
  free(resolved);
  self->unsaved = !ok;
  self->saved_at = clock_now();
  self->save_seconds = self->saved_at - began;
  return ok;
}

static bool meets_target(const job *source, double score) {
  double sign = simulator_sign(source->system);
  return sign * score >= sign * source->stop.target;
}

static ending own_ending(const run *self) {
  const job *source = self->job;
  const run_progress *done = &self->progress;
  if (meets_target(source, done->proven))
    return END_TARGET;
  /* A run too short to reach the limit has failed all the same if no score was ever finite. */
  bool never_finite = done->generations && done->barren_generations == done->generations;
  if (done->barren_generations >= source->stop.non_finite)
    return END_NON_FINITE;
  if (source->stop.generations && done->generations >= source->stop.generations)
    return never_finite ? END_NON_FINITE : END_GENERATIONS;
  if (source->stop.cost && done->cost >= source->stop.cost && !done->mid_generation)
    return never_finite ? END_NON_FINITE : END_COST;
  const algorithm *table = source->algorithm;
  return ENDED(table->finished ? table->finished(source->search) : NULL, STATUS_OK);
}

static uint64_t key_for(const run *self, uint64_t purpose) {
  return key_child(key_child(self->job->key, purpose), (uint64_t)self->progress.rounds);
}

static void begin_summary(run *self, ending end) {
  self->end = end;
  self->ended = clock_now();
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
    ending end = own_ending(self);
    if (end.name)
      begin_summary(self, end);
  }
  return self->phase != PHASE_SUMMARY || !self->measurement.done;
}

bool run_ask(run *self, error *err) {
  const job *source = self->job;
  trial_round *round = &self->order.round;
  if (self->phase != PHASE_TRAINING)
    *round = (trial_round){&self->measurement.trial, 1};
  else if (!source->algorithm->ask(source->search, key_for(self, KEY_ROUNDS), round, err))
    return false;
  self->order.cost = round_cost(round);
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

/* To a few milliseconds, by a clock that is read in a few nanoseconds. */
static double rough_seconds(const run *self) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  double elapsed = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec - self->began;
  return self->seconds_before + (elapsed > 0 ? elapsed : 0);
}

bool run_take(run *self) {
  if (self->phase != PHASE_TRAINING) {
    measurement_take(&self->measurement);
    return false;
  }
  const job *source = self->job;
  run_progress *done = &self->progress;
  outcome result = {0};
  source->algorithm->tell(source->search, key_for(self, KEY_ROUNDS), &self->order.round, &result);
  done->rounds++;
  done->cost += self->order.cost;
  done->mid_generation = !result.generation;
  self->unsaved = true;
  if (!result.generation)
    return false;
  done->generations++;
  done->score = result.score;
  done->non_finite += result.non_finite;
  done->barren_generations = isfinite(result.best) ? 0 : done->barren_generations + 1;
  history_record(&self->history, done->generations, done->cost, rough_seconds(self), &result,
                 source->algorithm->answer(source->search));
  plan_check(self, &result);
  return true;
}

void run_interrupt(run *self, ending end) {
  if (self->phase != PHASE_SUMMARY)
    begin_summary(self, end);
  self->end = end;
}

void run_measure_if_quick(const run *self, measurement *into) {
  const double allowed_seconds = 0.25;
  measurement_begin(into, key_for(self, KEY_SUMMARY));
  trial *next = &into->trial;
  double rate = self->order.seconds_per_cost;
  error ignored; /* the next start meets it again, and can name the piece */
  while (!into->done && rate > 0 && rate * (double)trial_cost(next) < allowed_seconds &&
         trial_run(next, self->job->system, &ignored))
    measurement_take(into);
}

double run_seconds(const run *self) {
  return self->seconds_before + (self->phase == PHASE_SUMMARY ? self->ended : clock_now()) -
         self->began;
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
