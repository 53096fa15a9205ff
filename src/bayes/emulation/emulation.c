/* A posterior from a few hundred evaluations, through a model of the loss.
 *
 *   score some draws from the prior
 *   find the modes, and model the loss around each; look along each parameter for others
 *   with the last of the budget, or once no doubt is left, check the models on fresh draws
 *
 * A check that is precise enough ends the run, if the search for modes is settled. Otherwise its
 * points join the rest, and more budget goes on. The samples are always those that were last
 * checked. */
#include "bayes/emulation/emulation.h"

#include "base/pcg.h"
#include "base/text.h"
#include "bayes/emulation/descents.h"
#include "bayes/emulation/transects.h"
#include "bayes/emulation/verdict.h"
#include "bayes/posterior/doubts.h"

#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on TUNED in tools/benchmarks/models/calibrations.py. */
enum { FEWEST_CHECKS = 12, MOST_CHECKS = 48, SPARE_CHECKS = 3, MOST_IN_OPENING = 120 };
enum { DESCENTS_IF_RUGGED = 6 };
static const double share_of_opening = 0.1, share_of_check = 0.13;
static const double share_of_search = 0.65; /* after it, the known modes come first */
static const double worst_precision = 0.33;

enum { FOR_OPENING, FOR_MODELS, FOR_CHOICE, FOR_LAST_MODELS, FOR_CHECK };

typedef struct {
  const posterior_settings *settings;
  scorer *model;
  scored_points scored;
  descents now;
  verdict checked;
  double modesty; /* by which the models' own doubt has been found to be too small */

  /* The round that was asked for. */
  descents next;
  int owner;
  size_t on_transects; /* so many of its last points */
  verdict unchecked;
} emulator;

static double bytes(const posterior_settings *settings, size_t dimension) {
  const double of_models = 3e7;
  return of_models + sizeof(double) * (2.0 * MOST_BASINS * (double)basin_size(dimension) +
                                       10 * (double)(settings->samples * (dimension + 4)));
}

static void *create(const posterior_settings *settings, scorer *model) {
  emulator *self = allocate(1, sizeof *self);
  *self = (emulator){settings, model, .modesty = 1};
  scored_create(&self->scored, model);
  self->now = descents_create(&self->scored);
  verdict_create(&self->checked, model->prior->dimension);
  return self;
}

static void destroy(void *state) {
  emulator *self = state;
  scored_destroy(&self->scored);
  descents_destroy(&self->now);
  descents_destroy(&self->next);
  verdict_destroy(&self->checked);
  verdict_destroy(&self->unchecked);
  free(self);
}

bool emulation_is_stored(const archive *store) {
  return archive_find(store, EMULATION "points");
}

static void bind(void *state, archive *store) {
  emulator *self = state;
  scored_bind(&self->scored, store);
  descents_bind(&self->now, store);
  verdict_bind(&self->checked, store);
  archive_real(store, EMULATION "modesty", &self->modesty);
  if (!store->loading)
    verdict_save_scored(&self->checked, self->model->prior, store);
}

static uint64_t key_for(const emulator *self, uint64_t purpose) {
  uint64_t of_round = key_child(scorer_key(self->model, KEY_DRAWS), self->scored.points.count);
  return key_child(of_round, purpose);
}

/* In evaluations. */
static double budget_of(const emulator *self) {
  return (double)(self->scored.points.count + self->model->room);
}

/* A share of the budget, as whole rounds unless those would starve the model. */
static size_t share_in_rounds(const emulator *self, double share, size_t least, size_t most) {
  size_t wanted = larger(smaller((size_t)(share * budget_of(self)), most), least);
  size_t width = self->settings->width, whole = (wanted + width / 2) / width * width;
  whole += whole < least ? width : 0;
  return (double)whole > budget_of(self) / 3 ? wanted : whole;
}

static size_t size_of_check(const emulator *self) {
  return share_in_rounds(self, share_of_check, FEWEST_CHECKS, MOST_CHECKS);
}

/* It leaves room for the check. */
static size_t within_budget(const emulator *self, size_t wanted) {
  size_t room = self->model->room, check = size_of_check(self);
  return smaller(wanted, room > check ? room - check : room);
}

static bool propose_from_prior(emulator *self, error *err) {
  const prior *before = self->model->prior;
  size_t d = before->dimension;
  size_t count =
      within_budget(self, share_in_rounds(self, share_of_opening, 2 * d + 2, MOST_IN_OPENING));
  /* One is spare, in case the start is ruled out. */
  double *points = allocate((count + 1) * d, sizeof *points);
  for (size_t i = 0, first = self->scored.points.count; i <= count; i++)
    if (before->example_count) /* a stride that visits all, and no neighbours in a row */
      memcpy(points + i * d, before->examples + (first + i) * 211 % PRIOR_EXAMPLES * d,
             d * sizeof *points);
    else
      prior_draw(before, key_child(key_for(self, FOR_OPENING), i), points + i * d);
  if (!self->scored.points.count && self->settings->start)
    memcpy(points, self->settings->start, d * sizeof *points);
  self->owner = OF_PRIOR;
  bool ok = scorer_add(self->model, points, count + 1, count, err);
  free(points);
  return ok;
}

static bool propose_some_in(emulator *self, basin *own, size_t count, error *err) {
  drawn_points chosen = drawn_create(count, self->model->prior->dimension);
  self->owner = own->index;
  bool ok = basin_choose(own, key_for(self, FOR_CHOICE), count, &chosen, err) &&
            scorer_add(self->model, chosen.points, chosen.count, count, err);
  drawn_destroy(&chosen);
  return ok;
}

static bool propose_in(emulator *self, basin *own, error *err) {
  size_t wanted = round_up(basin_wants(own), self->settings->width);
  return propose_some_in(self, own, within_budget(self, wanted), err);
}

/* They wait for the first mode, or for half of the budget. The highest basin fills their round. */
static bool propose_transects(emulator *self, error *err) {
  basin *own = descents_highest(&self->next);
  if (!own || !transects_are_open(&self->scored, own->owners) ||
      (own->is->state != BASIN_FOUND && self->scored.points.count < self->model->room))
    return true;
  drawn_points chosen;
  bool ok = transects_choose(own, &chosen, err);
  size_t whole = within_budget(self, round_up(chosen.count, self->settings->width));
  ok = ok && (whole <= chosen.count || propose_some_in(self, own, whole - chosen.count, err));
  size_t before = self->model->points.count;
  ok = ok && scorer_add(self->model, chosen.points, chosen.count, self->model->room, err);
  self->on_transects = self->model->points.count - before;
  drawn_destroy(&chosen);
  return ok;
}

static bool propose_check(emulator *self, size_t size, error *err) {
  basin counted[MOST_BASINS];
  verdict *made = &self->unchecked;
  if (!descents_follow(&self->next, true, key_for(self, FOR_LAST_MODELS), err))
    return false;
  size_t count = descents_counted(&self->next, counted);
  bool ok = !count || verdict_draw(made, counted, count, key_for(self, FOR_CHECK),
                                   self->settings->samples, size, err);
  self->owner = OF_NEAREST;
  for (size_t i = 0; ok && i < made->checks.count; i++)
    ok = scorer_add(self->model, rows_at(&made->checks, i), 1, size, err);
  return ok;
}

/* Whatever gives no point falls through to the next, and the prior always gives some. */
static bool plan(emulator *self, error *err) {
  const trial *asked = &self->model->trial;
  size_t room = self->model->room, check = size_of_check(self);
  bool may_check = room >= FEWEST_CHECKS, is_last = may_check && room < check + SPARE_CHECKS;
  if (!descents_follow(&self->next, false, key_for(self, FOR_MODELS), err) ||
      !propose_transects(self, err))
    return false;
  if (asked->rows)
    return true;
  restart_rule rule = (double)self->scored.points.count < share_of_search * budget_of(self)
                          ? RESTART_SOON
                      : room > 2 * check ? RESTART_IF_IDLE
                                         : RESTART_NEVER;
  double doubt = self->settings->precision / 2 / self->modesty;
  basin *own = is_last ? NULL : descents_choose(&self->next, doubt, rule);
  bool lacks_starts = !own && !is_last && rule != RESTART_NEVER &&
                      !descents_are_settled(&self->next) && !descents_are_full(&self->next);
  if (lacks_starts && !propose_from_prior(self, err))
    return false;
  if (!own && !asked->rows && may_check && !propose_check(self, is_last ? room : check, err))
    return false;
  if (own && !propose_in(self, own, err))
    return false;
  if (own && !asked->rows && own->is->seed == SEED_NONE) /* the prior rules its start out */
    own->is->state = BASIN_DROPPED;
  own = asked->rows ? NULL : descents_choose(&self->next, -1, RESTART_NEVER);
  return (!own || propose_in(self, own, err)) && (asked->rows || propose_from_prior(self, err));
}

static bool propose(void *state, error *err) {
  emulator *self = state;
  descents_destroy(&self->next);
  self->next = descents_copy(&self->now);
  verdict_destroy(&self->unchecked);
  verdict_create(&self->unchecked, self->model->prior->dimension);
  self->model->trial.wants_residuals = scored_wants_residuals(&self->scored);
  self->owner = OF_NONE;
  self->on_transects = 0;
  bool ok = plan(self, err);
  descents_drop_models(&self->next);
  return ok;
}

static void take_check(emulator *self, const scored_point *points) {
  verdict judged = self->unchecked;
  verdict_judge(&judged, points);
  self->unchecked = self->checked;
  self->checked = judged;
  self->modesty = fmax(2 * self->modesty, judged.error / fmax(judged.doubt, 1e-9));
}

static method_progress take(void *state, const scored_point *points, size_t count) {
  emulator *self = state;
  descents earlier = self->now;
  self->now = self->next;
  self->next = earlier;
  for (size_t i = 0; i < count; i++) {
    scored_add(&self->scored, &points[i]);
    descents_add_owner(&self->now, i + self->on_transects < count ? self->owner : OF_TRANSECT);
  }
  if (self->owner == OF_NEAREST && count == self->unchecked.checks.count)
    take_check(self, points);
  else
    self->checked.missed += self->now.found - earlier.found;
  method_progress now = {true};
  for (const basin *own = self->now.each; own < self->now.each + self->now.rows.count; own++)
    if (own->is->state != BASIN_DROPPED && own->is->temperature > 0) {
      now.temperature = fmax(now.temperature, 1 / own->is->temperature);
      now.components += own->is->components;
    }
  now.effective = self->checked.samples.count ? pow(verdict_precision(&self->checked), -2) : 0;
  return now;
}

/* Whether the least sum of squares is four deviations above the mean of a chi-square. */
static bool belies_noise(const scorer *model) {
  double count = (double)model->observations;
  return model->noise > 0 &&
         model->best_score > model->noise * model->noise * (count + 4 * sqrt(2 * count));
}

static char *fault_of_search(const emulator *self) {
  size_t modes, ended = descents_ended(&self->now, &modes);
  if (descents_are_full(&self->now))
    return text_format("there are %d modes or more, which is too many for a model of the loss; "
                       "sampling them takes thousands of evaluations",
                       MOST_BASINS);
  if (descents_foretell_more(&self->now))
    return text_format("%zu descents have met %zu different modes, so there are likely to be more, "
                       "and the highest may be among those",
                       ended, modes);
  if (belies_noise(self->model) && !descents_are_settled(&self->now))
    return text_copy("the best residuals are far larger than posterior.noise allows, so unless "
                     "that or the model is wrong, a better mode has yet to be found");
  return NULL;
}

static char *fault_of_transects(const emulator *self) {
  size_t modes, ended = descents_ended(&self->now, &modes);
  const unknown *rugged = transects_rugged(&self->scored, self->now.owners.values);
  if (rugged && ended < DESCENTS_IF_RUGGED)
    return text_format(
        "the loss does not keep rising along %s, so a higher mode may lie elsewhere; "
        "it takes %d descents to tell, and %zu came to an end",
        rugged->name, DESCENTS_IF_RUGGED, ended);
  return NULL;
}

static char *fault(void *state) {
  const verdict *checked = &((emulator *)state)->checked;
  if (!checked->samples.count)
    return text_copy("there were too few evaluations to make a model of the loss and check it");
  char *of_search = fault_of_search(state);
  if (of_search)
    return of_search;
  if (checked->error < worst_precision / 2 && !(verdict_precision(checked) <= worst_precision))
    return text_format("a tail is so long that %zu samples give a deviation only to %.2g of "
                       "itself; raise posterior.samples too, or narrow the priors",
                       checked->samples.count, verdict_precision(checked));
  if (!(verdict_precision(checked) <= worst_precision))
    return text_format("they come from a model of the loss, which failed its check on %zu fresh "
                       "evaluations: their precision is %.2g deviations, and must be %g",
                       checked->checks.count, verdict_precision(checked), worst_precision);
  if (checked->missed)
    return text_copy("they come from a model of the loss, which leaves out probable points "
                     "that were scored; there may be another mode");
  char *of_transects = fault_of_transects(state);
  if (of_transects || checked->doubt <= worst_precision) /* a dozen points may all be lucky */
    return of_transects;
  return text_format("they come from a model of the loss, which expects its own error to be %.2g "
                     "deviations, and may have %g",
                     checked->doubt, worst_precision);
}

static method_outlook outlook(void *state) {
  const emulator *self = state;
  char *lacking = fault(state);
  bool is_done = !lacking && self->checked.error <= self->settings->precision &&
                 descents_are_settled(&self->now);
  free(lacking);
  return is_done ? METHOD_CONVERGED : METHOD_GOES_ON;
}

static void fill(void *state, sample_table *into) {
  const emulator *self = state;
  verdict_fill(&self->checked, self->model->prior, into);
}

static void doubts(void *state, char **text) {
  doubts_of_failures(((emulator *)state)->checked.failed, text);
}

const posterior_method emulation_method = {create, bytes, destroy, bind, propose,
                                           take,   fault, outlook, fill, doubts};
