#include "engine/run.h"

#include "base/pcg.h"
#include "engine/identity.h"

#include <stdlib.h>
#include <string.h>

void run_create(run *self, job *source) {
  *self = (run){source, identity_of_files(source),
                .progress = {.score = NAN, .proven = NAN, .check_cost = 2}};
  self->slots = (pending_round){source->setup.slots, .job = source};
  history_create(&self->history, source);
  measurement_create(&self->measurement, source);
}

void run_destroy(run *self) {
  pending_clear(&self->pending);
  pending_clear(&self->slots);
  pending_clear(&self->doubt.put_off);
  rescoring_destroy(self->doubt.test);
  free(self->doubt.refusal);
  failures_destroy(&self->doubt.untried);
  failures_destroy(&self->failures);
  witnesses_destroy(&self->witnesses);
  kept_residuals_destroy(&self->residuals);
  history_destroy(&self->history);
  front_outputs_destroy(&self->front_outputs);
  measurement_destroy(&self->measurement);
  free(self->files);
}

static bool meets_target(const job *source, double score) {
  double sign = simulator_sign(source->system);
  return sign * score >= sign * source->stop.target;
}

stop_reason run_ending(const run *self) {
  const job *source = self->job;
  const run_progress *done = &self->progress;
  if (meets_target(source, done->proven))
    return STOP_TARGET;
  /* A run too short to reach the limit has failed all the same if no score was ever finite. */
  bool never_finite = done->generations ? done->barren_generations == done->generations
                                        : run_has_slots(self) && isnan(done->score);
  bool may_stop = !done->mid_generation || run_has_slots(self);
  if (done->barren_generations >= source->stop.non_finite)
    return STOP_NON_FINITE;
  if (source->stop.generations && done->generations >= source->stop.generations)
    return never_finite ? STOP_NON_FINITE : STOP_GENERATIONS;
  if (source->stop.cost && run_cost(self) >= source->stop.cost && may_stop)
    return never_finite ? STOP_NON_FINITE : STOP_COST;
  const algorithm *table = source->algorithm;
  stop_reason own = table->finished ? table->finished(source->search) : STOP_NONE;
  return (own == STOP_EXHAUSTED || own == STOP_UNRELIABLE) && never_finite ? STOP_NON_FINITE : own;
}

static uint64_t key_for(const run *self, uint64_t purpose) {
  return key_child(key_child(self->job->key, purpose), (uint64_t)self->progress.rounds);
}

static void show_cost(const run *self, int64_t more) {
  const reported_cost *reported = &self->progress.reported;
  self->job->setup.spent = run_cost(self) + (double)more;
  self->job->setup.residual_count = (size_t)self->progress.residual_count;
  self->job->setup.observations = self->residuals.observations;
  if (reported->scores)
    self->job->setup.score_cost = reported->cost / (double)reported->scores;
}

static void begin_summary(run *self, stop_reason reason) {
  self->stop = reason;
  self->phase = PHASE_SUMMARY;
  show_cost(self, 0);
  measurement_begin(&self->measurement, key_for(self, KEY_SUMMARY),
                    reason == STOP_TARGET ? TO_END_AT_TARGET : TO_END);
}

/* The answer must pass the target by two standard errors. */
static void end_check(run *self) {
  const measurement *check = &self->measurement;
  run_progress *done = &self->progress;
  done->cost += check->cost;
  done->reported.scores += self->reported_in_check.scores;
  done->reported.cost += self->reported_in_check.cost;
  self->reported_in_check = (reported_cost){0};
  done->check_cost = check->cost;
  done->checked_at = done->cost;
  done->check_due = false;
  done->proven =
      check->result.mean - simulator_sign(self->job->system) * 2 * check->result.standard_error;
  if (!measurement_is_feasible(check))
    done->proven = NAN;
  self->phase = PHASE_TRAINING;
  self->unsaved = true;
}

char *run_refusal(const run *self) {
  const algorithm *table = self->job->algorithm;
  return table->refusal ? table->refusal(self->job->search) : NULL;
}

bool run_goes_on(run *self) {
  if (self->phase == PHASE_TRAINING && self->progress.check_due) {
    self->phase = PHASE_CHECKING;
    show_cost(self, 0);
    measurement_begin(&self->measurement, key_for(self, KEY_CHECKS), TO_CHECK_TARGET);
  }
  if (self->phase == PHASE_CHECKING && self->measurement.done)
    end_check(self);
  if (self->phase == PHASE_TRAINING) {
    stop_reason reason = run_ending(self);
    self->is_ending = reason;
    if (reason && !self->expects_arrivals)
      begin_summary(self, reason);
  }
  if (self->phase != PHASE_SUMMARY || !self->measurement.done)
    return true;
  if (stop_status(self->stop) == STATUS_OK && !measurement_is_feasible(&self->measurement))
    self->stop = STOP_INFEASIBLE;
  char *refusal = stop_status(self->stop) == STATUS_OK ? run_refusal(self) : NULL;
  self->stop = refusal ? STOP_UNRELIABLE : self->stop;
  free(refusal);
  return false;
}

bool run_ask(run *self, error *err) {
  const job *source = self->job;
  pending_round *pending = &self->pending;
  trial_round *round = &pending->round;
  if (pending->trials)
    pending_clear(pending);
  pending->job = source;
  pending->number = self->progress.rounds;
  pending->generation = self->progress.generations + (self->phase == PHASE_TRAINING);
  pending->salt = self->phase == PHASE_SUMMARY ? run_files_digest(self) : 0;
  show_cost(self, 0);
  if (self->phase != PHASE_TRAINING)
    *round = (trial_round){&self->measurement.trial, 1};
  else if (!source->algorithm->ask(source->search, key_for(self, KEY_ROUNDS), round, err))
    return false;
  pending->cost = round_cost(round);
  for (trial *each = round->trials; each < round->trials + round->count; each++) {
    each->drew = false;
    each->outputs = each->residuals = NULL;
  }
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

static bool take_outcome(run *self, const outcome *result, double seconds, error *err) {
  const job *source = self->job;
  run_progress *done = &self->progress;
  if (result->failure) {
    *err = *result->failure;
    return false;
  }
  self->unsound = false;
  self->unsaved = true;
  done->mid_generation = !result->generation && !result->is_whole;
  done->non_finite += result->non_finite;
  if (result->is_whole)
    done->proven = result->exact ? (done->score = result->score) : NAN;
  if (!result->generation)
    return true;
  done->generations++;
  done->score = result->score;
  done->barren_generations = isfinite(result->best) ? 0 : done->barren_generations + 1;
  if (done->reported.scores)
    history_use_real_costs(&self->history);
  /* A front's answer takes a sort, so it is asked for only if the history has fields of it. */
  bool asks = !result->state && source->history_field_count;
  history_record(&self->history, done->generations, run_cost(self), seconds, result,
                 asks ? source->algorithm->answer(source->search) : result->state);
  plan_check(self, result);
  return true;
}

/* Every candidate is made from the start, and the answer is scored as they would be. */
static void add_totals(const run *self) {
  const job *source = self->job;
  const field *part = source->system->totals;
  double *totals = (double *)((char *)source->start + part->offset);
  pending_add_totals(&self->pending, totals);
  memcpy((char *)source->algorithm->answer(source->search) + part->offset, totals, part->bytes);
}

/* Fewer residuals would make a lower loss, and win. */
static bool check_residuals(run *self, const pending_round *taken, error *err) {
  int64_t *known = &self->progress.residual_count;
  for (size_t i = 0; i < COUNT_OF(taken->residual_counts) && taken->residual_counts[i]; i++) {
    *known = *known ? *known : taken->residual_counts[i];
    if (*known != taken->residual_counts[i])
      return FAIL(err, STATUS_FAILED, "%s failed in score: " RESIDUALS_DIFFER,
                  self->job->system->table.name, (size_t)taken->residual_counts[i], (size_t)*known);
  }
  return true;
}

bool run_refuse_output(const run *self, size_t output, error *err) {
  const job *source = self->job;
  bool is_objective = output < source->system->objectives.count;
  options keys; /* not the job's own, which would stay failed */
  options_create(&keys, source->options.given, source->options.source, source->options.folder);
  options_reject(&keys,
                 options_key(&keys, "%s.%s", is_objective ? "objectives" : "constraints",
                             source->constraints.outputs[output]),
                 "%s an output for which %s gives no number; check its name, to the case",
                 is_objective ? "names" : "limits", source->system->table.name);
  options_check(&keys, err);
  options_destroy(&keys);
  return false;
}

/* Once a score has succeeded, an output that it did not have is most likely misspelt. */
static bool check_outputs(run *self, const trial *done, error *err) {
  const constraint_list *limits = &self->job->constraints;
  size_t cells = done->rows * done->columns, width = outputs_told(&self->job->setup);
  bool has_score = false;
  for (size_t cell = 0; limits->output_count && !self->progress.has_outputs && cell < cells; cell++)
    has_score |= isfinite(done->sums[cell / done->rows * done->sums_stride + cell % done->rows]);
  for (size_t i = 0; has_score && i < limits->output_count; i++) {
    size_t cell = 0;
    while (done->outputs && cell < cells && isnan(done->outputs[cell * width + i]))
      cell++;
    if (!done->outputs || cell == cells)
      return run_refuse_output(self, i, err);
  }
  self->progress.has_outputs |= has_score;
  return true;
}

/* A command's run that prints more lines of failure than another has no score. Returns false if
 * that is found to hold for those that have been believed so far. Arrivals cannot be taken back,
 * and a run that gives up arrives first, so they wait for many runs that print such a line. */
static bool screen_failures(run *self, pending_round *taken, size_t slot) {
  const int64_t patience = 8 + 2 * (int64_t)self->slots.round.count;
  int64_t *usual = &self->progress.failure_lines, fewest = pending_failure_lines(taken, slot);
  bool has_believed = self->witnesses.count, were_sound = !has_believed || fewest >= *usual;
  bool may_learn = !has_believed && (slot == NO_SLOT || self->progress.rounds >= patience);
  if (!were_sound || (may_learn && fewest != INT64_MAX))
    *usual = fewest;
  pending_disbelieve(taken, slot, *usual);
  return were_sound;
}

/* For a search that was built on scores which cannot be believed. What they cost stays spent. */
static bool begin_again(run *self, error *err) {
  run_progress *done = &self->progress;
  self->unsound = true;
  done->rounds++;
  done->cost += self->pending.cost;
  done->mid_generation = done->check_due = self->witnesses.count = 0;
  done->proven = done->score = NAN;
  kept_residuals_destroy(&self->residuals);
  show_cost(self, 0);
  self->unsound = !job_renew_search(self->job, false, err);
  self->unsaved = true;
  return !self->unsound;
}

/* What the engine keeps of a trial for itself, before the algorithm is told. */
static void observe(run *self, const pending_round *taken, size_t index) {
  if (self->witnesses.most) {
    witnesses_observe(&self->witnesses, taken, index, self->progress.rounds);
    failures_observe(&self->failures, self->job, &taken->round.trials[index], NULL,
                     self->progress.rounds);
  }
  if (self->progress.residual_count)
    kept_residuals_observe(&self->residuals, taken, index);
  if (self->job->system->objectives.count)
    front_outputs_take(&self->front_outputs, taken, index);
}

bool run_tell(run *self, double seconds, error *err) {
  bool is_command = simulator_keeps_folders(self->job->system);
  if (self->phase != PHASE_TRAINING) {
    pending_disbelieve(&self->pending, NO_SLOT, self->progress.failure_lines);
    pending_add_costs(&self->pending, &self->reported_in_check);
    self->unsaved |= measurement_take(&self->measurement);
    return true;
  }
  const job *source = self->job;
  run_progress *done = &self->progress;
  const trial_round *round = &self->pending.round;
  if (is_command && !screen_failures(self, &self->pending, NO_SLOT))
    return begin_again(self, err);
  if (!check_residuals(self, &self->pending, err) ||
      (round->count && !check_outputs(self, round->trials, err)))
    return false;
  outcome result = {0};
  self->unsound = true;
  self->has_drawn |= self->pending.round.count && self->pending.round.trials->drew;
  if (self->pending.trials)
    pending_add_costs(&self->pending, &done->reported);
  for (size_t i = 0; i < round->count; i++)
    observe(self, &self->pending, i);
  show_cost(self, self->pending.cost);
  source->algorithm->tell(source->search, key_for(self, KEY_ROUNDS), &self->pending.round, &result);
  if (source->system->totals)
    add_totals(self);
  done->rounds += !result.failure;
  done->cost += result.failure ? 0 : self->pending.cost;
  return take_outcome(self, &result, seconds, err);
}

size_t run_settled_slot(const run *self) {
  return self->job->algorithm->settled_slot(self->job->search);
}

bool run_arrive(run *self, size_t slot, double seconds, error *err) {
  run_progress *done = &self->progress;
  const trial *work = &self->slots.round.trials[slot];
  if (simulator_keeps_folders(self->job->system) && !screen_failures(self, &self->slots, slot))
    return FAIL(err, STATUS_USAGE,
                "the command's first runs all printed a line that tells of a failure, and a later "
                "one did not. Name system.failure_text or system.success_text, and use --fresh");
  if (!check_residuals(self, &self->slots, err) || !check_outputs(self, work, err))
    return false;
  outcome result = {0};
  self->unsound = true;
  self->has_drawn |= work->drew;
  observe(self, &self->slots, slot);
  done->rounds += (int64_t)work->rows;
  done->cost += trial_cost(work);
  pending_add_cost_of(&self->slots, slot, &done->reported);
  self->job->algorithm->arrive(self->job->search, slot, &result);
  pending_renew(&self->slots, slot);
  if (isfinite(result.best))
    done->barren_generations = 0;
  if (result.exact)
    done->proven = done->score = result.score;
  else if (!done->generations && isfinite(result.best))
    done->score = result.best;
  return take_outcome(self, &result, seconds, err);
}

void run_interrupt(run *self, stop_reason reason) {
  if (self->phase != PHASE_SUMMARY)
    begin_summary(self, reason);
  self->stop = reason;
  self->measurement.done |= self->measurement.confirms;
  if (!run_is_in_doubt(self))
    return;
  self->measurement.done = false;
  self->measurement.result = (estimate){NAN, NAN, 0, 0};
}

double run_cost(const run *self) {
  return (double)(self->progress.cost - self->progress.reported.scores) +
         self->progress.reported.cost;
}

uint64_t run_files_digest(const run *self) {
  return bytes_digest(1 + (uint64_t)self->edition, self->files, strlen(self->files));
}

double run_fraction(const run *self) {
  const stop_rules *stop = &self->job->stop;
  double fraction = NAN;
  if (stop->generations)
    fraction = (double)self->progress.generations / (double)stop->generations;
  if (stop->cost)
    fraction = fmax(fraction, run_cost(self) / stop->cost);
  return fraction > 1 ? 1 : fraction;
}
