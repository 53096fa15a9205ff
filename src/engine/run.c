#include "engine/run.h"

#include "base/pcg.h"
#include "base/text.h"
#include "engine/identity.h"

#include <inttypes.h>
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
  if (store->loading ? archive_find(store, "progress/failure_lines") != NULL
                     : progress->failure_lines > 0)
    archive_integer(store, "progress/failure_lines", &progress->failure_lines);
  if (store->loading ? !archive_find(store, "progress/reported/scores")
                     : !progress->reported.scores)
    return;
  archive_integer(store, "progress/reported/scores", &progress->reported.scores);
  archive_real(store, "progress/reported/cost", &progress->reported.cost);
}

static void bind_run(run *self, archive *store, void *answer) {
  const job *source = self->job;
  bind_progress(&self->progress, store);
  if (source->system->has_residuals)
    archive_integer(store, "progress/residual_count", &self->progress.residual_count);
  if (source->constraints.output_count)
    archive_integer(store, "progress/has_outputs", &self->progress.has_outputs);
  front_outputs_bind(&self->front_outputs, store);
  if (self->progress.reported.scores)
    history_use_real_costs(&self->history);
  history_bind(&self->history, store);
  witnesses_bind(&self->witnesses, source, store);
  kept_residuals_bind(&self->residuals, source, store);
  state_bind(source->system, store, "state", answer);
  source->algorithm->bind(source->search, store, store->loading ? answer : NULL);
}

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
  witnesses_destroy(&self->witnesses);
  kept_residuals_destroy(&self->residuals);
  history_destroy(&self->history);
  front_outputs_destroy(&self->front_outputs);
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
  if (source->options.warnings)
    archive_set_text(store, "warnings", source->options.warnings);
  job_save(source, store);
  bind_run(self, store, (void *)source->algorithm->answer(source->search));
  free(resolved);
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

bool run_take_over(run *self, archive *stored, error *err) {
  void *answer = state_create(self->job->system);
  bind_run(self, stored, answer);
  const field *totals = self->job->system->totals;
  if (totals)
    memcpy((char *)self->job->start + totals->offset, (char *)answer + totals->offset,
           totals->bytes);
  free(answer);
  return archive_check(stored, err);
}

static bool had_reached(const run *self, const char *key, double amount) {
  const setting *budget = settings_find(&self->job->began_with, key);
  return budget && amount >= budget->value.real;
}

static bool had_ended(const run *self) {
  return own_ending(self) || had_reached(self, "stop.cost", run_cost(self)) ||
         had_reached(self, "stop.generations", (double)self->progress.generations);
}

bool run_load(run *self, archive *stored, error *err) {
  const char *files = archive_text(stored, "files");
  /* A changed data file may change the state without a round. */
  self->unsaved = strcmp(self->files, files ? files : "") != 0;
  if (!run_take_over(self, stored, err))
    return false;
  char *earlier =
           text_copy(archive_text(stored, "warnings") ? archive_text(stored, "warnings") : ""),
       *rest = earlier;
  for (const char *line; (line = strsep(&rest, "\n")) && *line;)
    options_warn(&self->job->options, "%s", line);
  free(earlier);
  /* What made evaluations fail may have been mended, or have passed. A run that was only stopped
   * goes on as if it had not been. */
  const algorithm *table = self->job->algorithm;
  if (table->retry_failures && (self->unsaved || had_ended(self)))
    table->retry_failures(self->job->search);
  if (self->progress.barren_generations >= self->job->stop.non_finite)
    self->progress.barren_generations = 0;
  /* Readers of the evaluations go by the checkpoint. */
  const setting *kept = settings_find(&self->job->began_with, "run.evaluations");
  self->unsaved |= self->job->keeps_evaluations && !(kept && kept->value.integer);
  return true;
}

static uint64_t key_for(const run *self, uint64_t purpose) {
  return key_child(key_child(self->job->key, purpose), (uint64_t)self->progress.rounds);
}

static void show_cost(const run *self, int64_t more) {
  const reported_cost *reported = &self->progress.reported;
  self->job->setup.spent = run_cost(self) + (double)more;
  self->job->setup.residual_count = (size_t)self->progress.residual_count;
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

static char *refusal_of(const run *self) {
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
    stop_reason reason = own_ending(self);
    self->is_ending = reason;
    if (reason && !self->expects_arrivals)
      begin_summary(self, reason);
  }
  if (self->phase != PHASE_SUMMARY || !self->measurement.done)
    return true;
  if (stop_status(self->stop) == STATUS_OK && !measurement_is_feasible(&self->measurement))
    self->stop = STOP_INFEASIBLE;
  char *refusal = stop_status(self->stop) == STATUS_OK ? refusal_of(self) : NULL;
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
  history_record(&self->history, done->generations, run_cost(self), seconds, result,
                 result->state ? result->state : source->algorithm->answer(source->search));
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
    options *keys = &self->job->options;
    bool is_objective = i < self->job->system->objectives.count;
    if (!done->outputs || cell == cells)
      options_reject(keys,
                     options_key(keys, "%s.%s", is_objective ? "objectives" : "constraints",
                                 limits->outputs[i]),
                     "%s an output for which %s gives no number; check its name, to the case",
                     is_objective ? "names" : "limits", self->job->system->table.name);
  }
  self->progress.has_outputs |= has_score && !self->job->options.failed;
  return !has_score || options_check(&self->job->options, err);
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
  for (size_t i = 0; self->witnesses.most && i < round->count; i++)
    witnesses_observe(&self->witnesses, &round->trials[i], done->rounds);
  for (size_t i = 0; done->residual_count && i < round->count; i++)
    kept_residuals_observe(&self->residuals, &self->pending, i);
  for (size_t i = 0; source->system->objectives.count && i < round->count; i++)
    front_outputs_take(&self->front_outputs, &self->pending, i);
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
  witnesses_observe(&self->witnesses, work, done->rounds);
  kept_residuals_observe(&self->residuals, &self->slots, slot);
  done->rounds += (int64_t)work->rows;
  done->cost += trial_cost(work);
  pending_add_cost_of(&self->slots, slot, &done->reported);
  front_outputs_take(&self->front_outputs, &self->slots, slot);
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

char *run_failure(const run *self) {
  const char *score = simulator_score_noun(self->job->system);
  if (self->stop == STOP_INFEASIBLE)
    return text_copy("no point was found that meets the constraints");
  if (self->stop == STOP_UNRELIABLE)
    return refusal_of(self);
  if (self->stop != STOP_NON_FINITE)
    return NULL;
  if (!self->progress.generations)
    return text_format("no candidate had a finite %s", score);
  return text_format("no candidate had a finite %s in the last %" PRId64 " generations", score,
                     self->progress.barren_generations);
}

static void warn_of_constraints(const run *self, char **text) {
  const constraint_list *limits = &self->job->constraints;
  const measurement *answer = &self->measurement;
  for (const constraint *each = limits->items; each < limits->items + limits->count; each++)
    if (self->phase == PHASE_SUMMARY && answer->done && !measurement_meets(answer, each))
      text_append(text,
                  "no point was found that meets the constraints, and the answer is the nearest: "
                  "its %s is %.7g, and must be at %s %.7g\n",
                  limits->outputs[each->output], answer->outputs[each->output].mean,
                  each->sign > 0 ? "most" : "least", each->bound);
}

static void warn_of_missing(const run *self, char **text) {
  const nan_places *seen = &(run_has_slots(self) ? &self->slots : &self->pending)->nans;
  const double *at = seen->values;
  if (self->progress.residual_count || !seen->any || seen->differ)
    return;
  if (at[NAN_COUNT] == 1)
    text_append(text, "residual %.0f is", at[NAN_FIRST]);
  else if (at[NAN_COUNT] == 2)
    text_append(text, "residuals %.0f and %.0f are", at[NAN_FIRST], at[NAN_LAST]);
  else
    text_append(text, "%.0f residuals, from %.0f to %.0f, are", at[NAN_COUNT], at[NAN_FIRST],
                at[NAN_LAST]);
  text_append(text, " NaN at every point (counting from 0), so none has a loss; give a missing "
                    "observation the residual 0, or mask it with numpy.ma\n");
}

char *run_warnings(const run *self) {
  const job *source = self->job;
  const char *score = simulator_score_noun(source->system);
  const estimate *result = &self->measurement.result;
  char *text = text_copy(source->options.warnings ? source->options.warnings : "");
  warn_of_missing(self, &text);
  if (self->progress.non_finite && !source->algorithm->judges_failures)
    text_append(
        &text,
        "%" PRId64
        " candidates failed or had a %s that is not finite, and lost whatever else they did\n",
        self->progress.non_finite, score);
  if (result->non_finite)
    text_append(&text,
                "%" PRId64 " of the answer's %" PRId64
                " fresh scores were not finite, and its %s leaves them out\n",
                result->non_finite, result->non_finite + result->samples, score);
  warn_of_constraints(self, &text);
  if (self->stop == STOP_DIVERGED)
    text_append(&text,
                "the search diverged, so the %s may have no limit; give the parameters bounds\n",
                score);
  if (source->setup.may_decline &&
      history_has_declined(&self->history, simulator_sign(source->system)))
    text_append(&text,
                "the %s was worse in the last generations than in the first, so the answer may be "
                "worse than the start\n",
                score);
  if (source->algorithm->doubts && !self->unsound)
    source->algorithm->doubts(source->search, &text);
  return text;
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
