#include "bayes/simulation/estimate.h"

#include "base/moments.h"
#include "base/pcg.h"
#include "bayes/simulation/density.h"
#include "bayes/simulation/focus.h"
#include "numerics/resampling.h"

#include <stdlib.h>
#include <string.h>

#define GROUP "posterior/estimate"

enum { KEY_EXAMPLES, KEY_NETWORKS, KEY_DRAWS, KEY_RANKS, KEY_SAMPLES };
/* Our own. With eight draws for each sample, few are repeats. */
enum {
  NETWORKS = 3,
  LEAST_EXAMPLES = 50,
  DRAWS_PER_SAMPLE = 8,
  DRAWS_FOR_FOCUS = 10000,
  MOST_RANKS = 2000
};

simulated_posterior estimate_create(size_t dimension, size_t sample_count) {
  return (simulated_posterior){dimension,
                               sample_count,
                               allocate(sample_count * dimension, sizeof(double)),
                               .loss = NAN,
                               .ranks = allocate(MOST_RANKS * dimension, sizeof(double)),
                               .earlier = allocate(4 * dimension, sizeof(double)),
                               .verdict = {TOO_FEW}};
}

void estimate_destroy(simulated_posterior *self) {
  free(self->samples);
  free(self->ranks);
  free(self->earlier);
}

void estimate_bind(simulated_posterior *self, archive *store, size_t simulation_count) {
  size_t d = self->dimension;
  const array *ranks = store->loading ? archive_find(store, "posterior/ranks") : NULL;
  if (ranks && ranks->rank)
    self->rank_count = smaller(ranks->shape[0], MOST_RANKS);
  archive_bind(store, "posterior/ranks", DSML_F64, 2, (size_t[]){self->rank_count, d}, self->ranks);
  archive_bind(store, GROUP "/samples", DSML_F64, 2, (size_t[]){self->sample_count, d},
               self->samples);
  archive_bind(store, GROUP "/shown", DSML_I64, 1, (size_t[]){SHOWN_SIMULATIONS}, self->shown);
  archive_reals(store, GROUP "/earlier", self->earlier, 4 * d);
  verdict *said = &self->verdict;
  ARCHIVE_MEMBERS(store, GROUP, MEMBER(self, effective), MEMBER(self, loss), MEMBER(said, fault),
                  MEMBER(said, quantity), MEMBER(said, size));
  bool is_possible = (uint64_t)said->quantity <= d && (uint64_t)said->fault <= UNFINISHED;
  for (size_t i = 0; self->effective > 0 && i < SHOWN_SIMULATIONS; i++)
    is_possible &= (uint64_t)self->shown[i] < simulation_count;
  if (!is_possible)
    archive_reject(store, GROUP);
}

typedef struct {
  const estimate_request *request;
  examples source;
  linear_model base;
  density members[NETWORKS];
  proposal learnt; /* at one row of the features */
  size_t count;
} ensemble;

static uint64_t key_for(const ensemble *self, uint64_t purpose) {
  return key_child(self->request->key, purpose);
}

static density fit(const ensemble *self, size_t member, bool halves) {
  return density_fit(&self->source, &self->base, KEPT_ASIDE + 1 + member, halves,
                     key_child(key_for(self, KEY_NETWORKS), member));
}

static void grow(ensemble *self, size_t count) {
  for (; self->count < count; self->count++)
    self->members[self->count] = fit(self, self->count, false);
  free(self->learnt.values);
  self->learnt = gaussians_create(self->base.dimension, count * density_components(self->members));
}

static const proposal *learnt_at(ensemble *self, size_t row) {
  self->learnt.count = 0;
  for (size_t k = 0; k < self->count; k++)
    density_at(&self->members[k], row, 1 / (double)self->count, &self->learnt);
  return &self->learnt;
}

static bool draw(ensemble *self, size_t count, weighed_draws *into, error *err) {
  proposal first = simulations_focus(self->request->all, 0);
  return focus_draw_posterior(into, learnt_at(self, self->source.count), &self->source.focus,
                              &first, self->request->prior, count, key_for(self, KEY_DRAWS), err);
}

static void find_moments(const weighed_draws *drawn, double *means, double *deviations) {
  size_t d = drawn->dimension;
  for (size_t j = 0; j < d; j++) {
    double sum = 0, squares = 0, origin = drawn->points[j];
    for (size_t i = 0; i < drawn->count; i++) {
      sum += drawn->weights[i] * (drawn->points[i * d + j] - origin);
      squares += drawn->weights[i] * pow(drawn->points[i * d + j] - origin, 2);
    }
    means[j] = origin + sum;
    deviations[j] = sqrt(squares - sum * sum);
  }
}

static void keep_samples(simulated_posterior *self, const ensemble *found,
                         const weighed_draws *drawn) {
  size_t d = self->dimension, count = self->sample_count, *chosen = allocate(count, sizeof *chosen);
  pcg32 stream = pcg_from_key(key_for(found, KEY_SAMPLES));
  resample(drawn->weights, drawn->count, pcg_uniform(&stream), chosen, count);
  size_t best = 0;
  for (size_t i = 0; i < count; i++)
    best = drawn->heights[chosen[i]] > drawn->heights[chosen[best]] ? i : best;
  for (size_t i = 0; i < count; i++)
    memcpy(self->samples + i * d, drawn->points + chosen[(i + best) % count] * d,
           d * sizeof(double));
  self->effective = fmin(drawn->effective, (double)count);
  free(chosen);
}

/* The examples are draws from the focus, and are weighed by the posterior over that. */
static bool choose_shown(simulated_posterior *self, ensemble *found, error *err) {
  const examples *source = &found->source;
  size_t d = self->dimension, chosen[SHOWN_SIMULATIONS] = {0};
  double *weights = allocate(source->count * (d + 1), sizeof *weights),
         *points = weights + source->count, log_sum;
  for (size_t i = 0; i < source->count; i++)
    memcpy(points + i * d, example_point(source, i), d * sizeof *points);
  bool ok = focus_log_posteriors(learnt_at(found, source->count), &source->focus,
                                 found->request->prior, points, source->count, weights, err);
  for (size_t i = 0; i < source->count; i++)
    weights[i] +=
        log(source->items[i].weight) - gaussians_log_density(&source->focus, points + i * d, NULL);
  if (weights_normalise(weights, source->count, &log_sum) > 0)
    resample(weights, source->count, 0.5, chosen, SHOWN_SIMULATIONS);
  for (size_t i = 0; i < SHOWN_SIMULATIONS; i++)
    self->shown[i] = (int64_t)source->items[chosen[i]].simulation;
  free(weights);
  return ok;
}

static verdict calibrate(simulated_posterior *self, ensemble *found, const double *deviations) {
  const examples *source = &found->source;
  size_t d = self->dimension;
  double means[MOST_SIMULATED_UNKNOWNS], sum = 0, total = 0;
  const proposal *learnt = learnt_at(found, source->count);
  for (size_t j = 0; j < d; j++)
    means[j] = gaussians_mean(learnt, j);
  rank_table table = ranks_create(MOST_RANKS, d);
  for (size_t i = source->count; i-- > 0 && table.count < MOST_RANKS;) {
    if (example_fold(source, i) != KEPT_ASIDE || !learnt_at(found, i)->count)
      continue;
    double distance = 0, weight = source->items[i].weight;
    for (size_t j = 0; j < d; j++)
      distance += pow((gaussians_mean(learnt, j) - means[j]) / deviations[j], 2);
    ranks_add(&table, learnt, example_point(source, i), weight, distance,
              key_child(key_for(found, KEY_RANKS), i));
    memcpy(self->ranks + (table.count - 1) * d, table.ranks + (table.count - 1) * (d + 1),
           d * sizeof(double));
    sum -= weight * gaussians_log_density(learnt, example_point(source, i), NULL);
    total += weight;
  }
  self->loss = sum / total;
  self->rank_count = table.count;
  verdict said = check_ranks(&table);
  ranks_destroy(&table);
  return said;
}

/* A posterior that has not learnt all that the data say is too wide, and is calibrated all the
 * same. It shows in that more simulations still change it. */
static verdict check_settled(const prior *given, const double *now, const double *before) {
  const double most_shift = 0.5, most_ratio = 1.35;
  size_t d = given->dimension;
  for (size_t j = 0; j < d; j++) {
    const unknown *own = &given->unknowns[j];
    double shift = remainder(now[j] - before[j],
                             own->axis.period ? own->marginal.high - own->marginal.low : INFINITY);
    if (!(fabs(shift) <= most_shift * now[d + j] &&
          fabs(log(now[d + j] / before[d + j])) <= log(most_ratio)))
      return (verdict){UNSETTLED, (int64_t)j};
  }
  return (verdict){SOUND};
}

/* The same, by how much better the networks do than one that has half of their simulations. */
static verdict check_learnt(ensemble *found) {
  const double most_nats = 0.15, per_unknown = 0.02, by_chance = 2;
  density lesser = fit(found, 0, true);
  moments gains = {0};
  for (size_t i = 0; i < found->source.count; i++)
    if (example_fold(&found->source, i) == KEPT_ASIDE) {
      double gain = density_loss(&lesser, i);
      for (size_t k = 0; k < found->count; k++)
        gain -= density_loss(&found->members[k], i) / (double)found->count;
      moments_add(&gains, gain);
    }
  density_destroy(&lesser);
  double allowed = most_nats + per_unknown * (double)found->base.dimension +
                   by_chance * moments_standard_error(&gains);
  return (verdict){gains.mean > allowed ? LEARNING : SOUND, 0, gains.mean};
}

static verdict judge(simulated_posterior *self, ensemble *found, const weighed_draws *drawn,
                     const double *before) {

  size_t d = self->dimension;
  double now[2 * MOST_SIMULATED_UNKNOWNS] = {0};
  find_moments(drawn, now, now + d);
  const verdict each[] = {check_likeness(&found->source),
                          calibrate(self, found, now + d),
                          check_settled(found->request->prior, now, before),
                          {focus_is_missed(drawn) ? UNSETTLED : SOUND, (int64_t)d},
                          found->request->is_last ? check_learnt(found) : (verdict){UNFINISHED}};
  size_t first = 0;
  while (first + 1 < COUNT_OF(each) && !each[first].fault)
    first++;
  return each[first];
}

static bool conclude(simulated_posterior *self, ensemble *found, const double *before, error *err) {
  weighed_draws drawn;
  bool ok =
      draw(found, found->request->is_last ? DRAWS_PER_SAMPLE * self->sample_count : DRAWS_FOR_FOCUS,
           &drawn, err);
  if (ok && drawn.effective > 0) {
    keep_samples(self, found, &drawn);
    ok = choose_shown(self, found, err);
    self->verdict = judge(self, found, &drawn, before);
  }
  weighed_draws_destroy(&drawn);
  return ok;
}

/* The next focus is of the first network alone, so that it is the same whether or not the run was
 * to end here. */
static bool plan(simulated_posterior *self, ensemble *found, proposal *next, error *err) {
  size_t d = self->dimension;
  weighed_draws drawn;
  bool ok = draw(found, DRAWS_FOR_FOCUS, &drawn, err);
  memcpy(self->earlier + 2 * d, self->earlier, 2 * d * sizeof(double));
  if (ok && drawn.effective > 0) {
    proposal first = simulations_focus(found->request->all, 0);
    *next = focus_next(&drawn, found->learnt.count, &found->source.focus, &first);
    find_moments(&drawn, self->earlier, self->earlier + d);
  }
  weighed_draws_destroy(&drawn);
  return ok;
}

bool estimate_renew(simulated_posterior *self, const estimate_request *request, proposal *next,
                    error *err) {
  const simulations *all = request->all;
  size_t round = all->round_count - 1;
  /* A round that has hardly begun only adds to the one before. */
  bool is_young = round && 2 * simulations_in(all, round) < simulations_in(all, round - 1);
  bool is_whole = !simulations_wanted(all), ok = true;
  ensemble found = {request};
  found.source = examples_create(all, simulations_focus(all, round - is_young), request->observed,
                                 key_for(&found, KEY_EXAMPLES));
  *next = (proposal){0};
  bool are_enough = found.source.count >= LEAST_EXAMPLES;
  self->verdict = (verdict){are_enough && found.source.is_unseen ? UNLIKE : TOO_FEW};
  if (are_enough && found.source.width) {
    found.base = linear_fit(&found.source);
    grow(&found, 1);
    ok = !is_whole || plan(self, &found, next, err);
    grow(&found, ok && request->is_last ? NETWORKS : 1);
    ok = ok && conclude(self, &found,
                        self->earlier + (is_whole || is_young ? 2 * self->dimension : 0), err);
  }
  for (size_t k = 0; k < found.count; k++)
    density_destroy(&found.members[k]);
  free(found.learnt.values);
  linear_destroy(&found.base);
  examples_destroy(&found.source);
  return ok;
}
