/* Greedy dynamical meta-learning (arXiv 2607.23925), as an algorithm.
 *
 *   arm.h       the paper's generation
 *   tuners/     run generations, and choose their timescales: race.c is the default
 *   learners/   mutate [parameters], plan a learner's budget, and record its population
 *   recovery/   go back from a line that dies or collapses, and keep a verified best
 *
 * This file joins the tuner that the settings choose to the recovery. */
#include "base/pcg.h"
#include "base/text.h"
#include "dsml/learners/population.h"
#include "dsml/recovery/ancestors.h"
#include "dsml/recovery/collapse.h"
#include "dsml/recovery/setbacks.h"
#include "dsml/recovery/verified.h"
#include "dsml/tuner.h"
#include "model/lineage.h"

#include <stdlib.h>
#include <string.h>

/* A child of a round's key that no tuner uses. */
enum { KEY_CHECK = 1000 };
enum { MOST_TUNER_TRIALS = 3 }; /* those of RDSA: two arms, and their start */
enum { CONTEST_SCORES = 16 };   /* of the last parent and of the best, if scores are noisy */

typedef struct {
  dsml_settings settings;
  const tuner *tuner;
  void *state;
  ancestors ancestors; /* if the settings recover */
  verified verified;   /* if they keep the best */
  collapse collapse;   /* if they also race */
  setbacks setbacks;
  population_record population; /* if the tuner is halving */
  int64_t path_steps;           /* then too: those of a line that had been in every generation */
  int64_t returns;              /* how often the run has gone back */
  int64_t parent_has_won; /* whether it beat the best when the run ended, and so is the answer */
  int64_t stored_choice;  /* the same, as last saved or loaded */

  trial_round own; /* the tuner's part of the round */
  trial trials[MOST_TUNER_TRIALS + CHECK_TRIALS];
} dsml;

static const char *const columns[DSML_COLUMNS] = {
    "mu", "tau", "best", "spread", "non_finite", "horizon", "agreement", "pressure", "parents"};
static const tuner *const tuners[] = {[TUNER_RACE] = &race_tuner,
                                      [TUNER_HALVING] = &halving_tuner,
                                      [TUNER_RDSA] = &rdsa_tuner,
                                      [TUNER_OFF] = &untuned};

static bool claim(const dsml *self, const algorithm_setup *setup, error *err) {
  const dsml_settings *settings = &self->settings;
  const char *remedy = settings->tuner == TUNER_OFF
                           ? "lower dsml.mutants or dsml.tau"
                           : "lower dsml.mutants, dsml.tau or dsml.max_tau";
  /* Twice, since resuming holds the stored copies as well. */
  double states = 2 * (ANCESTORS * settings->recovers + settings->keeps_best);
  double record = settings->tuner == TUNER_HALVING ? 2 * population_bytes(settings) : 0;
  return memory_claim(setup->memory,
                      self->tuner->bytes(settings) + record +
                          states * (double)setup->system->state_bytes,
                      remedy, err);
}

static void *create(algorithm_setup *setup, error *err) {
  dsml *self = allocate(1, sizeof *self);
  const dsml_settings *settings = &self->settings;
  bool ok = dsml_settings_read(&self->settings, setup, err);
  bool greedy = settings->selection != SELECT_REPLICATOR;
  self->tuner = greedy ? tuners[settings->tuner] : &replicator;
  if (!ok || !claim(self, setup, err)) {
    free(self);
    return NULL;
  }
  self->state = self->tuner->create(settings, setup->start);
  self->setbacks.settings = self->population.settings = settings;
  if (settings->recovers)
    ancestors_create(&self->ancestors, setup->system, setup->start);
  if (settings->keeps_best)
    verified_create(&self->verified, settings, setup->start);
  setup->may_decline = !settings->keeps_best;
  if (setup->system->lineage.has_parameters)
    setup->parameter_field = setup->system->lineage.parameters;
  for (size_t i = 0; i < (greedy ? COLUMN_PRESSURE : DSML_COLUMNS); i++)
    setup->columns[setup->column_count++] = columns[i];
  if (settings->seeks_speed || settings->tuner == TUNER_HALVING)
    setup->columns[setup->column_count++] = "mutants";
  if (settings->seeks_speed)
    setup->columns[setup->column_count++] = "critical_path";
  return self;
}

static void destroy(void *state) {
  dsml *self = state;
  self->tuner->destroy(self->state);
  ancestors_destroy(&self->ancestors);
  verified_destroy(&self->verified);
  setbacks_destroy(&self->setbacks);
  population_destroy(&self->population);
  free(self);
}

static const void *parent_of(void *state) {
  const dsml *self = state;
  return self->tuner->answer(self->state);
}

static const void *answer_of(void *state) {
  dsml *self = state;
  return self->settings.keeps_best && !self->parent_has_won ? self->verified.best : parent_of(self);
}

/* A learner's generations are too few, and too unlike, to have a usual change. */
static bool sees_collapses(const dsml *self) {
  return self->settings.keeps_best && self->settings.tuner == TUNER_RACE;
}

/* One of the parent and the best is the answer, and the other is stored here. */
static void bind_both(dsml *self, archive *store, const void *answer) {
  const simulator *system = self->settings.system;
  void *best = self->verified.best, *loaded = answer ? state_create(system) : NULL;
  verified_bind(&self->verified, store);
  archive_integer(store, "dsml/parent_has_won", &self->parent_has_won);
  void *other = answer ? loaded : self->parent_has_won ? best : (void *)parent_of(self);
  state_bind(system, store, "dsml/other", other);
  if (answer)
    memcpy(best, self->parent_has_won ? other : answer, system->state_bytes);
  self->tuner->bind(self->state, store, !answer || self->parent_has_won ? answer : other);
  self->stored_choice = self->parent_has_won;
  self->parent_has_won &= !answer;
  free(loaded);
}

static void bind(void *state, archive *store, const void *answer) {
  dsml *self = state;
  const dsml_settings *settings = &self->settings;
  if (settings->system->opaque) /* which keeps its file */
    state_bind(settings->system, store, "dsml/start", (void *)settings->run->start);
  setbacks_bind(&self->setbacks, store);
  if (settings->tuner == TUNER_HALVING) {
    population_bind(&self->population, store, answer_of(self));
    archive_integer(store, "dsml/path_steps", &self->path_steps);
  }
  if (settings->recovers) {
    archive_integer(store, "dsml/returns", &self->returns);
    ancestors_bind(&self->ancestors, store);
  }
  if (sees_collapses(self))
    collapse_bind(&self->collapse, store);
  if (settings->keeps_best)
    bind_both(self, store, answer);
  else
    self->tuner->bind(self->state, store, answer);
}

static void add_check(dsml *self, uint64_t key, trial_round *round) {
  size_t count = self->own.count;
  memcpy(self->trials, self->own.trials, count * sizeof(trial));
  count += verified_ask(&self->verified, key_child(key, KEY_CHECK), parent_of(self),
                        self->trials + count);
  *round = (trial_round){self->trials, count};
}

static bool ask(void *state, uint64_t key, trial_round *round, error *err) {
  dsml *self = state;
  if (self->setbacks.is_due) {
    *round = setbacks_ask(&self->setbacks);
    return true;
  }
  self->tuner->ask(self->state, key, round);
  self->own = *round;
  if (self->verified.is_due)
    add_check(self, key, round);
  setbacks_allow(&self->setbacks, round);
  return true;
}

/* A generation has failed if it has no finite score, or has collapsed. So has one of a fallen line
 * whose mutants all tie: nothing can lift it again. */
static bool has_failed(dsml *self, const outcome *result) {
  double mark = simulator_sign(self->settings.system) * result->best;
  if (!isfinite(mark) || !sees_collapses(self))
    return !isfinite(mark);
  double halfway = verified_halfway(&self->verified);
  if (self->verified.falls && mark < halfway && result->columns[COLUMN_SPREAD] == 0)
    return true;
  if (!collapse_observe(&self->collapse, mark, halfway))
    return false;
  if (!ancestors_are_spent(&self->ancestors))
    return true;
  collapse_accept(&self->collapse, mark);
  ancestors_leave_for(&self->ancestors, parent_of(self));
  return false;
}

static void recover(dsml *self, uint64_t key, const outcome *result) {
  const dsml_settings *settings = &self->settings;
  const void *start = settings->run->start,
             *best = settings->keeps_best ? self->verified.best : start;
  const void *back =
      ancestors_observe(&self->ancestors, parent_of(self), has_failed(self, result), best, start);
  double mark = self->tuner->known_mark ? self->tuner->known_mark(self->state) : NAN;
  if (settings->keeps_best && verified_observe(&self->verified, parent_of(self), mark) && !back) {
    ancestors_leave_for(&self->ancestors, back = best);
    collapse_restart(&self->collapse, self->verified.best_mark);
  }
  if (back)
    self->tuner->go_back(self->state, key, back);
  self->returns += back != NULL;
}

static void tell(void *state, uint64_t key, const trial_round *round, outcome *result) {
  dsml *self = state;
  if (self->setbacks.is_due) {
    setbacks_tell(&self->setbacks);
    return;
  }
  if (self->verified.is_due) {
    size_t count = self->own.count;
    for (size_t i = 0; i < count; i++)
      self->own.trials[i].drew = round->trials[i].drew;
    verified_tell(&self->verified, round->trials + count, round->count - count);
  }
  setbacks_take(&self->setbacks, &self->own);
  if (self->settings.tuner == TUNER_HALVING) {
    population_add(&self->population, self->own.trials);
    self->path_steps += self->own.trials->rule.lead_steps;
  }
  self->tuner->tell(self->state, key, result);
  /* Values are tried that are meant to be too bold, so the mean says nothing of the line that is
   * kept. */
  if (self->settings.mutates)
    result->score = result->best;
  if (result->generation)
    setbacks_observe(&self->setbacks, parent_of(self));
  if (result->generation && self->settings.recovers)
    recover(self, key, result);
  result->state = parent_of(self);
}

static void scoring(void *state, answer_scoring *result) {
  dsml *self = state;
  const void *best = self->verified.best, *parent = parent_of(self);
  if (!best || memcmp(best, parent, self->settings.system->state_bytes) == 0)
    return;
  result->contenders[0] = best;
  result->contenders[1] = parent;
  result->contest_scores = self->verified.noisy ? CONTEST_SCORES : 1;
}

static bool choose(void *state, int contender) {
  dsml *self = state;
  self->parent_has_won = contender;
  return contender != self->stored_choice;
}

static void doubts(void *state, char **text) {
  const int64_t enough_checks = 5;
  const int64_t path_per_tried = 4; /* our own */
  dsml *self = state;
  int64_t steps = self->path_steps ? state_steps(self->settings.system, answer_of(self)) : 0;
  if (self->verified.is_start && self->verified.checks >= enough_checks && !self->parent_has_won)
    text_append(text, "the answer is the start, since no later parent was found to be as good\n");
  else if (path_per_tried * steps < self->path_steps)
    text_append(text,
                "the answer has taken only %lld of the %lld steps that the run had time for, so "
                "its values are not tuned for a longer training; no line did better with more "
                "steps, as when a model overfits or has already converged\n",
                (long long)steps, (long long)self->path_steps);
  setbacks_doubt(&self->setbacks, text);
}

static void advise(void *state, int working, char **text) {
  const dsml_settings *settings = &((dsml *)state)->settings;
  if (settings->tuner != TUNER_OFF)
    text_append(text, "The tuner changes mu and tau, and the size of a round with them.\n");
  if (settings->tuner == TUNER_HALVING && !settings->run->budget)
    text_append(text, "With stop.cost it could plan, and would get further for the same cost.\n");
}

const algorithm dsml_algorithm = {.table = "dsml",
                                  .width_key = "dsml.mutants",
                                  .takes_opaque = true,
                                  .needs = {.inherited_parameters = true},
                                  .needs_steps = true,
                                  .create = create,
                                  .destroy = destroy,
                                  .bind = bind,
                                  .ask = ask,
                                  .tell = tell,
                                  .answer = answer_of,
                                  .parent = parent_of,
                                  .scoring = scoring,
                                  .choose = choose,
                                  .doubts = doubts,
                                  .advise = advise};
