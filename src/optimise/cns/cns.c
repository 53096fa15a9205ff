/* Conjugate natural selection (Raab, de Alfaro and Liu, arXiv 2208.13898).
 *
 * Selection on a loss L follows the replicator equation, d rho / dt = rho (mean L - L). Within a
 * family rho(theta), the paper shows the closest flow to be the natural gradient:
 *
 *   d theta / dt = -F^-1 E[L s],   with the score s = grad log rho and F = E[s s'].
 *
 * A generation is one Euler step of that, with the expectation taken over samples:
 *
 *   draw x_i from rho(theta), and have each scored              propose
 *   u_i = -rate L(x_i) / count                                  selection_weigh
 *   theta += F^-1 sum(u_i s(x_i))                               distribution_learn
 *
 * That is update = "raw". The default takes u from the ranks, so that no offset or scale of the
 * loss matters. Each family has F^-1 s in closed form, or solves for it by least squares.
 *
 * The rest of this file is not in the paper: what is ranked under constraints and noise, and when
 * a search has ended. */
#include "optimise/cns/cns.h"

void cns_create(cns *self, evaluator *known, const restarts *plans) {
  const search_settings *settings = known->settings;
  *self = (cns){known, plans};
  self->selection =
      (selection){.rule = settings->rule,
                  .rate = settings->rate,
                  .has_old = settings->slots,
                  .repels = settings->rule == UPDATE_RANK && !settings->system->is_policy};
  distribution_create(&self->distribution, settings);
  lagrangian_create(&self->lagrangian, settings->constraints);
  points_create(&self->arrived, settings, WITH_ALL & ~(WITH_VALUES | WITH_DIGESTS));
}

static void destroy(void *state) {
  cns *self = state;
  distribution_destroy(&self->distribution);
  selection_destroy(&self->selection);
  lagrangian_destroy(&self->lagrangian);
  points_destroy(&self->arrived);
}

static void bind(void *state, archive *store) {
  cns *self = state;
  archive_integer(store, "cns/barren", &self->barren);
  distribution_bind(&self->distribution, store);
  effort_bind(&self->effort, store, self->known->settings);
  stall_bind(&self->stall, store);
  if (self->lagrangian.limits->count)
    lagrangian_bind(&self->lagrangian, store);
  points_bind(&self->arrived, store, "cns/arrived", WITH_ALL);
}

void cns_begin(cns *self) {
  self->effort = (effort){0};
  self->arrived.count = 0;
  stall_reset(&self->stall);
  lagrangian_reset(&self->lagrangian);
}

generation_size cns_size(const cns *self) {
  return effort_size(&self->effort, self->known->settings, restarts_samples(self->plans));
}

int64_t cns_rollouts(const cns *self) {
  size_t rollouts = cns_size(self).rollouts;
  bool measures = self->known->answer.noisy && self->known->settings->max_effort > 1;
  return rollouts == 1 && measures && self->known->generation % 2 ? 2 : (int64_t)rollouts;
}

static void draw(const void *source, uint64_t key, point_rows rows) {
  distribution_draw(source, key, rows);
}

static void propose(void *state, uint64_t key, size_t places, point_table *to) {
  cns *self = state;
  feasibility_draw(&self->known->feasibility, draw, &self->distribution, key,
                   points_add(to, places, FROM_CNS));
}

/* Without a barrier, a generation is the next so many samples to arrive, whenever they were drawn.
 */
static search_progress observe(void *state, point_rows scored) {
  cns *self = state;
  if (!self->known->settings->slots)
    return cns_learn(self, scored);
  points_append(&self->arrived, scored.table, scored.first);
  if (self->arrived.count < cns_size(self).samples)
    return GOES_ON;
  search_progress progress = cns_learn(self, (point_rows){&self->arrived, 0, self->arrived.count});
  self->arrived.count = 0;
  return progress;
}

static void add_shaping(cns *self, point_rows generation) {
  const search_settings *settings = self->known->settings;
  self->lacks_shaping = true;
  for (size_t row = generation.first; row < generation.first + generation.count; row++) {
    double added = point_outputs(generation.table, row)[settings->outputs_told - 1];
    generation.table->losses[row] -= isfinite(added) ? simulator_sign(settings->system) * added : 0;
    self->lacks_shaping &= isnan(added) || generation.table->fates[row] == POINT_REJECTED;
  }
}

/* With no score to go by, the search tries deviations 2, 1/2, 4, 1/4 ... times what they were. The
 * last turn of a round brings them back from 2^-20, so that none overflows. */
static void vary_spread(cns *self) {
  const int most_doublings = 20, turns = 2 * most_doublings + 1;
  int turn = (int)((self->barren - 1) % turns) + 1;
  int doublings = turn == turns ? most_doublings : turn % 2 ? turn : -turn;
  distribution_widen(&self->distribution, ldexp(1, doublings));
}

/* Wider samples differ by more, and a search that noise has let shrink would never recover. */
static void widen_if_blurred(cns *self, point_rows generation) {
  const double widening = 2;
  bool by_single_rollouts = cns_size(self).rollouts == 1;
  if (self->known->settings->max_effort > 1 && !selection_is_flat(&self->selection) &&
      effort_observe(&self->effort, generation, self->known->generation, by_single_rollouts) &&
      distribution_extent(&self->distribution, INFINITY).width < 1)
    distribution_widen(&self->distribution, widening);
}

/* What the search must come near to be worth going on with; NAN where generations do not compare.
 * A start on a thin valley's floor stays ahead for long, and is no reason to give up. */
static double record_to_meet(const cns *self) {
  const answer *best = &self->known->answer;
  if (best->noisy || self->lagrangian.limits->count)
    return NAN;
  bool is_start = !self->known->search && best->source == FROM_OPENING;
  return is_start ? fmin(self->stall.best, self->selection.order[0].loss) : best->loss;
}

search_progress cns_learn(cns *self, point_rows generation) {
  const evaluator *known = self->known;
  selection *chosen = &self->selection;
  double *losses = generation.table->losses + generation.first;
  if (known->settings->shaping)
    add_shaping(self, generation);
  if (self->lagrangian.limits->count)
    lagrangian_apply(&self->lagrangian, generation, known->answer.noisy);
  else if (known->answer.noisy && chosen->has_old && chosen->rule == UPDATE_RANK)
    rank_within_ages(losses, generation.table->generations + generation.first, generation.count,
                     known->generation);

  selection_weigh(chosen, losses, generation.count);
  self->barren = isfinite(chosen->order[0].loss) ? 0 : self->barren + 1;
  bool has_ended = false;
  if (self->barren) {
    vary_spread(self);
  } else {
    chosen->patient = known->search && self->plans->kind == BROAD;
    distribution_learn(&self->distribution, generation, chosen);
    if (known->answer.noisy)
      widen_if_blurred(self, generation);
    has_ended = stall_observe(&self->stall, &self->distribution, chosen, record_to_meet(self),
                              known->search);
  }
  return !distribution_is_sound(&self->distribution) ? SEARCH_DIVERGED
         : has_ended                                 ? SEARCH_CONVERGED
                                                     : GENERATION_ENDED;
}

const proposer cns_proposer = {propose, observe, bind, destroy};
