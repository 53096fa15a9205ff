#include "bayes/posterior/weighing.h"

#include "base/pcg.h"
#include "numerics/ranking.h"
#include "numerics/resampling.h"

#include <stdlib.h>

static double log_weight(const draw *item) {
  return item->log_prior - item->loss - item->log_own;
}

/* The stage from which on the points are worth most together. The sums are in units of the heaviest
 * weight so far, so that none overflows. */
static const stage *first_stage(const draws *scored) {
  const stage *best = draws_stage(scored);
  double top = -INFINITY, sum = 0, squares = 0, most = 0;
  for (size_t s = scored->stage_count, i = scored->count; s-- > 0;) {
    while (i > (size_t)scored->stages[s].first) {
      double own = log_weight(&scored->items[--i]);
      if (!isfinite(own))
        continue;
      double kept = exp(fmin(top - own, 0)), weight = exp(fmin(own - top, 0));
      top = fmax(top, own);
      sum = kept * sum + weight;
      squares = kept * kept * squares + weight * weight;
    }
    /* A stage that has missed the posterior adds nothing, and would dilute the evidence. */
    double effective = sum * sum / squares,
           worth = effective * sqrt(effective / (double)(scored->count - i));
    if (worth > most) {
      most = worth;
      best = &scored->stages[s];
    }
  }
  return best;
}

static double mean_log(const double *values, size_t count, double theta) {
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += log1p(-theta * values[i]);
  return sum / (double)count;
}

/* Zhang and Stephens, "A new and efficient estimation method for the generalized Pareto
 * distribution", 2009. */
double pareto_shape(const double *values, size_t count) {
  enum { NODES = 50 };
  double thetas[NODES], weights[NODES], log_sum, theta = 0;
  for (int j = 0; j < NODES; j++) {
    thetas[j] = 1 / values[count - 1] + (1 - sqrt(NODES / (j + 0.5))) / (3 * values[count / 4]);
    double shape = mean_log(values, count, thetas[j]);
    weights[j] = (double)count * (log(-thetas[j] / shape) - shape - 1);
  }
  bool is_known = weights_normalise(weights, NODES, &log_sum) > 0;
  for (int j = 0; j < NODES; j++)
    theta += weights[j] * thetas[j];
  return is_known ? mean_log(values, count, theta) : NAN;
}

/* The size of the tail is that of Vehtari and others. */
static void measure_tail(weighing *self) {
  size_t n = self->points.count, count = smaller(n / 5, (size_t)(3 * sqrt((double)n)));
  ranked *order = allocate(n, sizeof *order);
  double *tail = allocate(count, sizeof *tail);
  rank_losses(self->points.weights, n, order);
  for (size_t i = 0; i < count; i++)
    tail[i] = order[n - count + i].loss - order[n - count - 1].loss;
  self->heaviest = order[n - 1].loss;
  self->pareto_k = count >= 5 ? pareto_shape(tail, count) : NAN;
  free(tail);
  free(order);
}

/* The larger standard error of coordinate j's mean and deviation, by the delta method. */
static double error_of(const cloud *points, size_t j) {
  size_t d = points->dimension;
  double mean = 0, variance = 0, of_mean = 0, of_variance = 0;
  for (size_t i = 0; i < points->count; i++)
    mean += points->weights[i] * points->points[i * d + j];
  for (size_t i = 0; i < points->count; i++)
    variance += points->weights[i] * pow(points->points[i * d + j] - mean, 2);
  for (size_t i = 0; i < points->count; i++) {
    double square = pow(points->points[i * d + j] - mean, 2) / variance;
    of_mean += pow(points->weights[i], 2) * square;
    of_variance += pow(points->weights[i] * (square - 1), 2);
  }
  return sqrt(fmax(of_mean, of_variance / 4));
}

void weighing_create(weighing *self, const draws *scored) {
  const stage *first = first_stage(scored);
  size_t d = scored->prior->dimension, n = scored->count - (size_t)first->first;
  *self = (weighing){(size_t)first->first, {d, n, NULL, allocate(n, sizeof(double))},
                     .log_evidence = NAN,  .log_evidence_error = NAN,
                     .error = INFINITY,    .pareto_k = NAN};
  double tried = 0, log_sum;
  for (const stage *each = first; each <= draws_stage(scored); each++)
    tried += (double)each->tried;
  for (size_t i = 0; i < n; i++) {
    self->points.weights[i] = log_weight(&scored->items[self->first + i]);
    self->failed += isnan(scored->items[self->first + i].loss) ? 1 / (double)n : 0;
  }
  self->effective = weights_normalise(self->points.weights, n, &log_sum);
  if (!(self->effective > 0))
    return;
  self->points.points = scored->points + self->first * d;
  self->log_evidence = log_sum - log(tried);
  self->log_evidence_error = sqrt(fmax(1 / self->effective - 1 / tried, 0));
  self->error = 1 / sqrt(self->effective);
  for (size_t j = 0; j < d; j++)
    self->error = fmax(self->error, error_of(&self->points, j));
  measure_tail(self);
}

void weighing_destroy(weighing *self) {
  free(self->points.weights);
}

/* Where no one weight counts for much, the shape of the tail means nothing. */
bool weighing_is_heavy(const weighing *self) {
  const double most_k = 0.7, notable_share = 0.004, notable_points = 10; /* the last two our own */
  return self->pareto_k > most_k &&
         self->heaviest > fmax(notable_share, notable_points / (double)self->points.count);
}

/* Systematic resampling in the order of the density gives the tails just their share. */
void weighing_resample(const weighing *self, const draws *scored, uint64_t key, size_t *chosen,
                       size_t count) {
  size_t n = self->points.count;
  const double *weights = self->points.weights;
  double *sorted = allocate(n, sizeof *sorted);
  ranked *order = allocate(n, sizeof *order);
  for (size_t i = 0; i < n; i++) {
    const draw *item = &scored->items[self->first + i];
    sorted[i] = weights[i] > 0 ? item->log_prior - item->loss : -INFINITY;
  }
  rank_losses(sorted, n, order);
  for (size_t i = 0; i < n; i++)
    sorted[i] = weights[order[i].sample];
  pcg32 stream = pcg_from_key(key);
  resample(sorted, n, 1 - pcg_uniform(&stream), chosen, count);
  for (size_t i = 0; i < count; i++) { /* Fisher and Yates's shuffle, inside out */
    size_t own = self->first + order[chosen[i]].sample;
    size_t place = (size_t)(pcg_uniform(&stream) * (double)(i + 1));
    chosen[i] = chosen[place];
    chosen[place] = own;
  }
  free(order);
  free(sorted);
}
