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
  MOST_RANKS = 2000,
  LEAST_LIKE = 1000,
  OUTERMOST = 5,
  MOST_NEAR = 100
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
  if (store->loading && archive_find(store, "posterior/precision")) /* saved with the samples */
    archive_real(store, "posterior/precision", &self->precision);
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
  ranked *nearest; /* the examples, from the one that is most like the data */
} ensemble;

static uint64_t key_for(const ensemble *self, uint64_t purpose) {
  return key_child(self->request->key, purpose);
}

static void grow(ensemble *self, size_t count) {
  for (; self->count < count; self->count++)
    self->members[self->count] =
        density_fit(&self->source, &self->base, KEPT_ASIDE + 1 + self->count,
                    key_child(key_for(self, KEY_NETWORKS), self->count));
  free(self->learnt.values);
  self->learnt = gaussians_create(self->base.dimension, count * density_components(self->members));
}

static void forget(ensemble *self) {
  for (size_t k = 0; k < self->count; k++)
    density_destroy(&self->members[k]);
  free(self->learnt.values);
  linear_destroy(&self->base);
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

/* The tails of Gaussians are a guess, and the prior over the focus magnifies them. So the posterior
 * ends beyond the simulations that are most like the data, by the span of their outermost few. */
static void trim(const ensemble *self, weighed_draws *drawn) {
  size_t d = drawn->dimension,
         n = smaller(larger(self->source.count / 8, LEAST_LIKE), self->source.count);
  double log_sum, cut = 0, *values = allocate(n, sizeof *values);
  ranked *order = allocate(n, sizeof *order);
  for (size_t j = 0; j < d; j++) {
    for (size_t i = 0; i < n; i++)
      values[i] = example_point(&self->source, self->nearest[i].sample)[j];
    rank_losses(values, n, order);
    double low = 2 * order[0].loss - order[OUTERMOST].loss,
           high = 2 * order[n - 1].loss - order[n - 1 - OUTERMOST].loss;
    for (size_t i = 0; i < drawn->count; i++)
      if (drawn->points[i * d + j] < low || drawn->points[i * d + j] > high) {
        cut += drawn->weights[i];
        drawn->weights[i] = 0;
      }
  }
  for (size_t i = 0; i < drawn->count; i++)
    drawn->weights[i] = log(drawn->weights[i]);
  drawn->effective = weights_normalise(drawn->weights, drawn->count, &log_sum);
  drawn->outside = fmax(drawn->outside, cut);
  free(order);
  free(values);
}

/* The means and then the deviations: of z, or with a prior, of the values that users read. */
static void find_moments(const weighed_draws *drawn, const prior *before, double *found) {
  size_t d = drawn->dimension;
  for (size_t j = 0; j < d; j++) {
    const unknown *own = before && !before->unknowns[j].axis.period ? &before->unknowns[j] : NULL;
    double mean = 0, squares = 0, total = 0;
    for (size_t i = 0; i < drawn->count; i++) {
      double value = drawn->points[i * d + j], weight = drawn->weights[i];
      if (!(weight > 0))
        continue;
      value = own ? marginal_from_normal(&own->marginal, value) : value;
      value = own && own->axis.is_log ? exp(value * own->unit) : value;
      double gap = value - mean;
      mean += gap * weight / (total += weight);
      squares += weight * gap * (value - mean);
    }
    found[j] = mean;
    found[d + j] = sqrt(squares);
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

/* Adds the squares by which the moments of one posterior differ from those of another. */
static void add_differences(const double *own, const double *other, size_t d, double share,
                            double *squares) {
  for (size_t j = 0; j < d; j++) {
    squares[j] += share * pow((other[j] - own[j]) / own[d + j], 2);
    squares[d + j] += share * pow(log(other[d + j] / own[d + j]), 2);
  }
}

/* Returns the log density of an example's point, and fills its posterior's moments. */
static double describe_at(ensemble *self, size_t row, double *found) {
  const proposal *learnt = learnt_at(self, row);
  for (size_t j = 0, d = learnt->dimension; j < d; j++) {
    found[j] = gaussians_mean(learnt, j);
    found[d + j] = gaussians_deviation(learnt, j);
  }
  return gaussians_log_density(learnt, example_point(&self->source, row), NULL);
}

/* What is learnt from half of the simulations is as far from what all of them teach as that is from
 * the truth, if a squared error goes as their inverse. The data alone give one such distance, so
 * the nearest that were kept aside give as much again. It also shows how much is still being
 * learnt. */
static bool compare_halves(simulated_posterior *self, ensemble *found, const weighed_draws *drawn,
                           verdict *said, error *err) {
  const double most_nats = 0.15, per_unknown = 0.02, by_chance = 2;
  size_t d = self->dimension, n = found->source.count, near = smaller(n / FOLDS / 4 + 1, MOST_NEAR);
  double own[2 * MOST_SIMULATED_UNKNOWNS] = {0}, other[2 * MOST_SIMULATED_UNKNOWNS] = {0},
                 squares[2 * MOST_SIMULATED_UNKNOWNS] = {0};
  moments gains = {0};
  bool ok = true;
  for (size_t side = 0; ok && side < 2; side++) {
    ensemble half = {found->request, examples_halve(&found->source, side),
                     .nearest = found->nearest};
    half.base = linear_fit(&half.source);
    grow(&half, 1);
    weighed_draws theirs;
    if ((ok = draw(&half, DRAWS_FOR_FOCUS, &theirs, err))) {
      trim(&half, &theirs);
      find_moments(drawn, found->request->prior, own);
      find_moments(&theirs, found->request->prior, other);
      add_differences(own, other, d, 0.25, squares);
    }
    for (size_t i = 0, taken = 0; i < n && taken < MOST_RANKS / 2; i++) {
      size_t row = found->nearest[i].sample;
      if (example_fold(&found->source, row) != KEPT_ASIDE)
        continue;
      moments_add(&gains, describe_at(found, row, own) - describe_at(&half, row, other));
      if (taken++ < near)
        add_differences(own, other, d, 0.25 / (double)near, squares);
    }
    weighed_draws_destroy(&theirs);
    forget(&half);
    free(half.source.items);
  }
  double worst = 0;
  for (size_t j = 0; j < 2 * d; j++)
    worst = fmax(worst, isfinite(squares[j]) ? squares[j] : 1);
  /* The halves may agree by chance, and the samples have an error of their own. */
  self->precision = sqrt(worst + 2 / (double)n + 1 / self->effective);
  double allowed = most_nats + per_unknown * (double)d + by_chance * moments_standard_error(&gains);
  *said = (verdict){gains.mean > allowed ? LEARNING : SOUND, 0, gains.mean};
  return ok;
}

static verdict judge(simulated_posterior *self, ensemble *found, const weighed_draws *drawn,
                     const double *before, verdict of_halves) {
  size_t d = self->dimension;
  double now[2 * MOST_SIMULATED_UNKNOWNS] = {0};
  find_moments(drawn, NULL, now);
  const verdict each[] = {check_likeness(&found->source),
                          calibrate(self, found, now + d),
                          check_settled(found->request->prior, now, before),
                          {focus_is_missed(drawn) ? UNSETTLED : SOUND, (int64_t)d},
                          of_halves};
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
  found->nearest = linear_nearest(&found->base, found->source.count);
  if (ok && drawn.effective > 0)
    trim(found, &drawn);
  if (ok && drawn.effective > 0) {
    verdict of_halves = {UNFINISHED};
    keep_samples(self, found, &drawn);
    self->precision = 0;
    ok = choose_shown(self, found, err) &&
         (!found->request->is_last || compare_halves(self, found, &drawn, &of_halves, err));
    self->verdict = judge(self, found, &drawn, before, of_halves);
  }
  free(found->nearest);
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
    find_moments(&drawn, NULL, self->earlier);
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
  forget(&found);
  examples_destroy(&found.source);
  return ok;
}
