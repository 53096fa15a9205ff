/* Which points a basin has scored next. */
#include "base/pcg.h"
#include "bayes/emulation/basin.h"

#include <stdlib.h>
#include <string.h>

/* Our own, tuned on TUNED in tools/benchmarks/models/calibrations.py. */
static const double flatness = 2.2;    /* the temperature of the density by which a point matters */
static const double first_width = 0.2; /* of a descent, in widths of the prior */

/* Each choice lowers the others' variances as if it had been scored, which is a step of Cholesky's
 * method on their covariance. */
static void choose_among(const basin *self, const drawn_points *candidates, size_t count,
                         drawn_points *chosen) {
  const kriging *process = &self->model.process;
  size_t n = candidates->count, d = self->scored->prior->dimension, known = process->data.count;
  loss_forecast said = loss_model_forecast(&self->model, candidates->points, n);
  double *left = allocate((count + 1) * n, sizeof *left), *columns = left + n;
  double heat = self->is->temperature;
  memcpy(left, said.variances, n * sizeof *left);
  for (size_t k = 0; k < count; k++) {
    size_t best = n;
    double most = -INFINITY;
    /* The first goes for the top, while that is well above any point. */
    bool descends = !k && self->is->top > facts_of(self->scored, self->model.best)->height + 1;
    for (size_t i = 0; i < n; i++) {
      double doubt = said.deviations[i] * sqrt(left[i] / said.variances[i]) / heat;
      double height =
          basin_height(self, candidates->log_priors[i], wary_loss(&said, i, HOPEFULNESS * heat));
      double worth = descends ? candidates->log_priors[i] - wary_loss(&said, i, heat)
                              : height / flatness + 2 * log(fmax(doubt / (1 + doubt), 1e-30));
      best = worth > most && left[i] >= 0 ? i : best;
      most = best == i ? worth : most;
    }
    if (best == n)
      break;
    drawn_keep(chosen, candidates, best, d);
    double pivot = sqrt(left[best]), *column = columns + k * n;
    for (size_t i = 0; i < n && pivot > 0; i++) {
      column[i] = kriging_covariance(process, said.places + 2 * d * i, said.roots + known * i,
                                     said.places + 2 * d * best, said.roots + known * best);
      for (size_t earlier = 0; earlier < k; earlier++)
        column[i] -= columns[earlier * n + i] * columns[earlier * n + best];
      column[i] /= pivot;
      left[i] = left[i] < 0 ? -1 : fmax(left[i] - column[i] * column[i], 0);
    }
    left[best] = -1;
  }
  free(left);
  loss_forecast_destroy(&said);
}

/* Fitting costs more as the points grow, and each new one tells less. */
size_t basin_wants(const basin *self) {
  size_t d = self->scored->prior->dimension, count;
  if (self->model.scored)
    return 1 + d / 4 + (size_t)self->is->points / 20;
  ranked *order;
  size_t possible = basin_rank(self, &order, &count);
  free(order);
  return d + 2 - possible;
}

/* Without a model yet, it draws about its best point, ever closer while those fail. */
static bool choose_nearby(basin *self, uint64_t key, size_t count, drawn_points *chosen,
                          error *err) {
  size_t d = self->scored->prior->dimension, known;
  ranked *order;
  size_t possible = basin_rank(self, &order, &known);
  double failures = (double)(known - possible) / (double)(2 * d + 2);
  double centre[MOST_UNKNOWNS];
  memcpy(centre, possible ? rows_at(&self->scored->points, order->sample) : self->shape.mean,
         d * sizeof *centre);
  basin_begin(self, self->is->seed, centre, first_width * pow(0.7, failures));
  free(order);
  drawn_points own;
  bool ok = basins_draw(self, 1, 1, key, 100 * count, &own, err);
  for (size_t i = 0; ok && i < own.count && chosen->count < count; i++)
    if (isfinite(own.log_priors[i]))
      drawn_keep(chosen, &own, i, d);
  drawn_destroy(&own);
  return ok;
}

bool basin_choose(basin *self, uint64_t key, size_t count, drawn_points *chosen, error *err) {
  if (!self->model.scored)
    return choose_nearby(self, key, count, chosen, err);
  static const double widenings[] = {0.25, 0.7, 1.1, 1.8};
  size_t d = self->scored->prior->dimension, each = 100 + 10 * d + 2 * count;
  drawn_points candidates = drawn_create(COUNT_OF(widenings) * each, d);
  bool ok = true;
  for (size_t k = 0; ok && k < COUNT_OF(widenings); k++) {
    drawn_points own;
    ok = basins_draw(self, 1, widenings[k], key_child(key, k), each, &own, err);
    for (size_t i = 0; ok && i < own.count; i++)
      if (isfinite(own.log_priors[i]))
        drawn_keep(&candidates, &own, i, d);
    drawn_destroy(&own);
  }
  if (ok && candidates.count)
    choose_among(self, &candidates, count, chosen);
  drawn_destroy(&candidates);
  return ok;
}
