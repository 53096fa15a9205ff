/* For one objective:
 *
 *   when the first descent and the global model have ended, move CNS to the answer
 *   when a generation ends, restart if the search has converged, or a descent has outdone it
 *   when either ends, begin a descent if one is due
 *   with no restart left, end at a minimum that has passed a check: a descent's own, or the scan
 *     that follows once the sampling has converged
 *
 * For several:
 *
 *   when the descent or the search for one aim has ended, or gains too little, begin the next
 *   if the restarts are limited, end once the front has stopped growing */
#include "optimise/steering.h"

#include "numerics/algebra.h"

#include <stdlib.h>

/* Our own. The sampling begins this wide after the first descent, as a part of a restart's reach.
 */
static const double spread_after_descent = 0.5;
static const double spread_for_aim = 0.2; /* the same for a descent to a front's later aims */
/* A fit costs the sixth power of the dimension, and pays in the first generations alone. */
enum { MODELLED_GENERATIONS_PER_NUMBER = 100 };

bool uses_surrogate(const portfolio *self) {
  const evaluator *known = &self->evaluator;
  size_t generations = MODELLED_GENERATIONS_PER_NUMBER * self->settings.space.counts[NUMBERS];
  return self->settings.surrogate && !known->answer.noisy &&
         (size_t)known->generation < generations && !local_suffices(&self->local);
}

/* Once the distribution has been placed. */
static void begin_search(portfolio *self) {
  cns_begin(&self->cns);
  scan_begin(&self->scan, &self->evaluator, &self->restarts, &self->cns.distribution);
  surrogate_forget(&self->surrogate);
}

void begin_first_search(portfolio *self, double *const *centre, const double *spread) {
  distribution_reset(&self->cns.distribution, evaluator_key(&self->evaluator, KEY_SEARCHES, 0),
                     centre, spread);
  begin_search(self);
}

/* So wide, as a part of a restart's reach. */
static void begin_at_answer(portfolio *self, double part) {
  size_t d = self->settings.space.counts[NUMBERS];
  double *spread = allocate(d, sizeof *spread);
  restarts_reach(&self->restarts, spread);
  scale(spread, part, d);
  begin_first_search(self, answer_locate(&self->evaluator.answer), spread);
  free(spread);
}

/* The sampling begins where the models have left off, unless noise has kept them at the start. */
static void hand_over(portfolio *self) {
  const evaluator *known = &self->evaluator;
  if (!known->generation && !known->under_way[FROM_CNS] && known->has_score &&
      !(known->answer.noisy && answer_is_start(&known->answer)))
    begin_at_answer(self, spread_after_descent);
}

static bool goes_on_checking(portfolio *self) {
  if (!restarts_check(&self->restarts, &self->cns.distribution,
                      local_is_stuck_at_answer(&self->local)))
    return false;
  begin_search(self);
  return true;
}

static void restart(portfolio *self, bool is_lost) {
  self->evaluator.search++;
  restarts_begin(&self->restarts, &self->cns.distribution, is_lost);
  answer_hold_after_restart(&self->evaluator.answer);
  begin_search(self);
}

/* Where the data leave a parameter open, the fit may be on a saddle or a plateau. */
static bool fit_is_at_minimum(const portfolio *self) {
  const double exact = 1e-18, near = 0.01; /* in standard errors */
  return (self->errors.state == ERRORS_FOUND && !self->errors.measured.undetermined &&
          self->errors.measured.distance < near) ||
         self->evaluator.answer.loss <= exact * fmin(self->local.first_loss, 1);
}

static void count_generation(portfolio *self, const turn *now) {
  if (now->sampler != FROM_LISTING)
    listing_watch(&self->listing, self->report.found_new);
  self->restarts.spent[self->restarts.kind] +=
      (int64_t)(now->is_round_of_probes ? now->samples.count : now->size);
  self->evaluator.generation++;
}

static void end_generation(portfolio *self, const turn *now) {
  evaluator *known = &self->evaluator;
  search_progress progress = now->progress;
  bool may_restart = known->search != self->settings.restarts;
  bool has_learnt = now->sampler >= FROM_CNS && progress == GENERATION_ENDED;
  if (has_learnt && may_restart && local_supersedes_search(&self->local))
    progress = SEARCH_CONVERGED;
  else if (has_learnt && now->sampler == FROM_CNS && uses_surrogate(self))
    progress = surrogate_follow(&self->surrogate);
  count_generation(self, now);
  if (known->answer.noisy)
    evaluator_follow(known, self->cns.lagrangian.centre_is_inside ? sound_centre(self) : NULL);

  /* A restart in a bad place must not fail a run that has an answer. */
  bool is_lost = has_learnt && self->cns.barren == MOST_ASTRAY && known->search && known->has_score;
  if (may_restart && (progress != GENERATION_ENDED || is_lost))
    restart(self, is_lost);
  else if (progress != GENERATION_ENDED &&
           !(progress == SEARCH_CONVERGED && goes_on_checking(self)))
    self->ending = progress;
}

void seek_best_point(portfolio *self, batch *done, const turn *now) {
  if (now->progress)
    end_generation(self, now);
  exploration_take(&self->exploring, done);
  bool is_exploring = self->exploring.is_under_way;
  if (now->descent_ended && self->local.is_checked && !self->settings.restarts &&
      space_is_all_real(&self->settings.space))
    self->ending = SEARCH_CONVERGED;
  /* The probes for a fit's errors are the check of its descent. */
  if (now->was_measuring && self->local.is_checked && !fit_is_at_minimum(self) &&
      !standard_errors_are_under_way(&self->errors)) {
    self->local.is_checked = self->local.is_record_final = false;
    self->ending = GOES_ON;
  }
  if ((now->descent_ended || now->was_exploring) && !is_exploring)
    hand_over(self);
  if (now->descent_ended || (now->progress && self->ending == SEARCH_CONVERGED))
    standard_errors_consider(&self->errors);
  if ((now->progress || now->descent_ended || now->was_measuring) && !self->ending &&
      !is_probing(self) && !is_exploring)
    local_consider(&self->local);
}

static void take_next_aim(portfolio *self) {
  if (trade_off_take_aim(&self->trading) == BY_SAMPLING) {
    restart(self, self->cns.barren > 0);
    return;
  }
  self->evaluator.search++;
  self->restarts.kind = NARROW;
  begin_at_answer(self, self->trading.aims > 1 ? spread_for_aim : spread_after_descent);
  local_begin(&self->local);
}

void seek_front(portfolio *self, const turn *now) {
  trade_off *trading = &self->trading;
  bool is_whole = now->progress && !self->settings.slots;
  if (now->progress)
    count_generation(self, now);
  bool is_done = trade_off_is_done_with_aim(trading, is_whole ? now->samples : (point_rows){0});
  if (is_done)
    local_abandon(&self->local);
  if (trading->way == BY_DESCENT ? !local_is_descending(&self->local)
                                 : is_done || now->progress > GENERATION_ENDED ||
                                       (trading->aims && self->cns.barren >= MOST_ASTRAY / 4))
    take_next_aim(self);
  if (self->settings.restarts >= 0 && trading->has_converged)
    self->ending = SEARCH_CONVERGED;
}
