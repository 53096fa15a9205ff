#include "engine/doubt.h"

#include "model/workspace.h"

#include <stdlib.h>

enum { FEWEST_TESTED = 2, EVALUATIONS_PER_TESTED = 8 };

void doubt_raise(run *self, char *refusal) {
  if (!self->witnesses.most)
    witnesses_create(&self->witnesses, self->job);
  self->doubt.refusal = refusal;
}

/* A run that has kept no witness may still know its answer's score. */
static void add_answer(const run *self, rescoring *test) {
  const job *source = self->job;
  const run_progress *done = &self->progress;
  const estimate *reported = &self->doubt.reported;
  answer_scoring known = {.scores = 1};
  if (source->algorithm->scoring)
    source->algorithm->scoring(source->search, &known);
  if (!known.recorded && !known.known && reported->samples &&
      self->doubt.reported_round == done->rounds) {
    known.mean = reported->mean;
    test->known_deviation = fmax(reported->standard_error, 0) * sqrt((double)reported->samples);
  } else if (!known.recorded) {
    bool is_exact = source->setup.point_field >= 0 && !done->checked_at && !done->mid_generation;
    known.mean = is_exact ? done->proven : NAN;
  }
  if (isfinite(known.mean) || (known.outputs && source->constraints.count))
    witnesses_add_known(&test->points, source->algorithm->answer(source->search), &known);
}

static void begin(run *self, bool has_round) {
  run_doubt *doubt = &self->doubt;
  const pending_round *asked = &self->pending;
  doubt->test = rescoring_create(&self->witnesses);
  doubt->put_off = *asked;
  doubt->phase = self->phase;
  doubt->has_round = has_round;
  if (!self->witnesses.count)
    add_answer(self, doubt->test);
  failures_copy(&doubt->untried, &self->failures, self->job);
  for (size_t i = 0; has_round && asked->trials && i < asked->round.count; i++)
    if (asked->trials[i].recalled) {
      witnesses_add_finished(&doubt->test->points, asked, i);
      failures_observe(&doubt->untried, self->job, &asked->round.trials[i],
                       asked->trials[i].recalled, self->progress.rounds);
    }
  /* A function is tested at every start, which must not cost a short run all that it has kept. */
  const bridge *model = self->job->system->bridge;
  int64_t affordable = FEWEST_TESTED + self->progress.cost / EVALUATIONS_PER_TESTED;
  if (model && !model->fingerprint && doubt->test->points.count > affordable)
    doubt->test->points.count = affordable;
  self->pending = (pending_round){0};
  self->phase = PHASE_RESCORING;
}

void doubt_test(run *self) {
  begin(self, false);
}

bool doubt_intercept(run *self, error *err) {
  if (self->phase == PHASE_RESCORING || pending_is_recalled(&self->pending))
    return true;
  begin(self, true);
  return doubt_ask(self, err);
}

bool doubt_goes_on(run *self) {
  if (self->phase == PHASE_RESCORING)
    return true;
  run_goes_on(self);
  if (self->phase == PHASE_SUMMARY || (run_takes_arrivals(self) && !self->expects_arrivals))
    doubt_test(self);
  return true;
}

bool doubt_ask(run *self, error *err) {
  if (self->phase != PHASE_RESCORING)
    return run_ask(self, err);
  pending_round *pending = &self->pending;
  pending_clear(pending);
  *pending = (pending_round){.job = self->job, .number = self->progress.rounds};
  failures *untried = &self->doubt.untried;
  if (!(untried->count ? failures_ask(untried, self->job, &pending->round, err)
                       : rescoring_ask(self->doubt.test, &pending->round, err)))
    return false;
  pending->cost = round_cost(&pending->round);
  return true;
}

/* The scores do not show that `feasible` has become stricter. */
static bool check_answer(const run *self, error *err) {
  const job *source = self->job;
  if (!source->system->table.feasible || !source->algorithm->answers_with_best)
    return true;
  answer_scoring scoring;
  source->algorithm->scoring(source->search, &scoring);
  bool is_feasible = true;
  if (!scoring.known && /* or it has found no feasible point yet */
      !simulator_feasible(source->system, source->algorithm->answer(source->search), &is_feasible,
                          err))
    return false;
  return is_feasible ||
         FAIL(err, STATUS_USAGE, "feasible now rejects the answer, %s", self->doubt.refusal);
}

static bool check_failures(run *self, error *err) {
  pending_disbelieve(&self->pending, NO_SLOT, self->progress.failure_lines);
  char *mended = failures_mended(&self->doubt.untried, self->job);
  bool ok = !mended || FAIL(err, STATUS_USAGE, "%s, %s", mended, self->doubt.refusal);
  free(mended);
  if (ok)
    failures_destroy(&self->doubt.untried);
  return ok;
}

bool doubt_tell(run *self, double seconds, bool *has_round, error *err) {
  if (self->phase != PHASE_RESCORING)
    return run_tell(self, seconds, err);
  run_doubt *doubt = &self->doubt;
  if (doubt->untried.count)
    return check_failures(self, err);
  /* An edit may have removed a line that all runs printed. */
  int64_t *usual = &self->progress.failure_lines,
          fewest = pending_failure_lines(&self->pending, NO_SLOT);
  if (fewest < *usual || (fewest != INT64_MAX && !self->witnesses.count))
    *usual = fewest;
  pending_disbelieve(&self->pending, NO_SLOT, *usual);
  rescoring_verdict verdict = rescoring_tell(doubt->test, &self->pending);
  if (verdict == SCORES_DIFFER) {
    char *difference = rescoring_difference(doubt->test);
    error_set(err, STATUS_USAGE, "%s, %s", difference, doubt->refusal);
    free(difference);
  } else if (verdict == SCORES_AGREE) {
    if (!check_answer(self, err))
      return false;
    witnesses_add_outputs(&self->witnesses, &doubt->test->points, &self->pending);
    pending_clear(&self->pending);
    self->pending = doubt->put_off;
    self->phase = doubt->phase;
    *has_round = doubt->has_round;
    rescoring_destroy(doubt->test);
    free(doubt->refusal);
    *doubt = (run_doubt){0};
  }
  return verdict != SCORES_DIFFER;
}
