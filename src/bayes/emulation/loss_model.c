#include "bayes/emulation/loss_model.h"

#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

/* Our own. A point further out than this only says that the model must not hope for much there. */
static const double farthest_reach = 300;
static const double wall_share = 0.8; /* of the way to the nearest other point that a wall holds */
static const double widest_span = 3;  /* of its furthest point, to which it is believed */
enum { MOST_POINTS = 500 };           /* a fit takes their cube */

_Static_assert((int)KRIGING_MOST_DIMENSIONS >= MOST_UNKNOWNS, "each unknown has a length");

static void place(const loss_model *self, const double *point, double *into) {
  const prior *before = self->scored->prior;
  size_t d = before->dimension;
  const double *centre = rows_at(&self->scored->points, self->best);
  for (size_t j = 0; j < d; j++) {
    const unknown *own = &before->unknowns[j];
    double value = point[j] * own->unit;
    if (own->axis.steps.step > 0) {
      value = axis_nearest(&own->axis, own->axis.is_log ? exp(value) : value);
      value = own->axis.is_log ? log(value) : value;
    }
    into[j] = axis_distance(&own->axis, centre[j] * own->unit, value) / own->unit / self->radius;
    into[d + j] = into[j] / self->deviations[j];
  }
  solve_lower(proposal_component(&(proposal){d, 1, self->frame}, 0).factor, d, into);
}

static double distance_of(const loss_model *self, size_t index) {
  double own[2 * MOST_UNKNOWNS];
  place(self, rows_at(&self->scored->points, index), own);
  return sqrt(dot(own, own, self->scored->prior->dimension));
}

/* How far a point's loss or residuals are from the best's. */
static double change_of(const loss_model *self, size_t index) {
  const scored_points *all = self->scored;
  size_t n = all->residuals.width;
  double sum = 0;
  for (size_t i = 0; i < n; i++)
    sum += pow(all->residuals.values[index * n + i] - all->residuals.values[self->best * n + i], 2);
  return n ? sqrt(sum) : fabs(facts_of(all, index)->loss - facts_of(all, self->best)->loss);
}

static double quantile_over(const loss_model *self, double (*of)(const loss_model *, size_t),
                            const ranked *order, size_t count, double share) {
  double *values = allocate(count, sizeof *values);
  ranked *sorted = allocate(count, sizeof *sorted);
  for (size_t i = 0; i < count; i++)
    values[i] = of(self, order[i].sample);
  rank_losses(values, count, sorted);
  double found = sorted[(size_t)(share * (double)count)].loss;
  free(sorted);
  free(values);
  return found > 0 ? found : 1;
}

size_t loss_model_needs(const scored_points *scored) {
  size_t d = scored->prior->dimension;
  return scored->residuals.width ? 3 * (d + 1) : 7 * quadratic_terms(d) / 5 + 1;
}

/* The points that the model is to be right at: all within the posterior, and enough for its
 * polynomial. */
static size_t core_of(const scored_points *scored, const ranked *order, size_t count) {
  size_t d = scored->prior->dimension;
  size_t core = smaller(larger(smaller(loss_model_needs(scored), 2 * count / 3), d + 2), count);
  while (core < count && order[core].loss < posterior_depth(d))
    core++;
  while (!isfinite(order[core - 1].loss))
    core--;
  return core;
}

/* The residuals' changes, along a few directions. The first is that of the best residuals, so what
 * is left out changes the sum of squares only to second order. Each of the others is what remains
 * of the point that needs one most. */
static void project_residuals(const loss_model *self, const size_t *used, kriging_data *data) {
  const scored_points *all = self->scored;
  size_t n = all->residuals.width, count = data->count;
  const double *best = rows_at(&all->residuals, self->best);
  double *rows = allocate((count + 1) * n, sizeof *rows), *direction = rows + count * n;
  for (size_t i = 0; i < count; i++)
    for (size_t k = 0; k < n; k++)
      rows[i * n + k] = (all->residuals.values[used[i] * n + k] - best[k]) / self->unit;
  memcpy(direction, best, n * sizeof *best);
  for (size_t output = 0; output < data->outputs; output++) {
    double length = sqrt(dot(direction, direction, n)), most = -1;
    scale(direction, length > 0 ? 1 / length : 0, n);
    const double *neediest = rows;
    for (size_t i = 0; i < count; i++) {
      double *row = rows + i * n, along = data->values[output * count + i] = dot(row, direction, n);
      add_multiple(row, -along, direction, n);
      double need = dot(row, row, n) / pow(fmax(fmax(data->reaches[i], data->changes[i]), 1), 6);
      neediest = need > most ? row : neediest;
      most = fmax(most, need);
    }
    memcpy(direction, neediest, n * sizeof *direction);
  }
  free(rows);
}

/* The worst come first, so that the process judges its tuning by the core. */
static kriging_data gather(const loss_model *self, const ranked *order, size_t count, size_t core) {
  const scored_points *all = self->scored;
  size_t d = all->prior->dimension, n = all->residuals.width;
  size_t *used = allocate(count, sizeof *used);
  kriging_data data = {d, 0, n ? smaller(n + 1, 3 * d + 10) : 1, .is_quadratic = !n};
  data.points = allocate(count * 2 * d, sizeof(double));
  data.reaches = allocate(count, sizeof(double));
  data.changes = allocate(count, sizeof(double));
  data.values = allocate(count * data.outputs, sizeof(double));
  for (size_t rank = count; rank-- > 0;) {
    if (rank * MOST_POINTS % count >= MOST_POINTS) /* thinned evenly */
      continue;
    size_t i = order[rank].sample;
    double distance = distance_of(self, i) / 1.5;
    double change = change_of(self, i) / self->unit, reach = n ? distance : distance * distance;
    if (!isfinite(order[rank].loss) || !(fmax(reach, n ? change : sqrt(change)) < farthest_reach))
      continue;
    place(self, rows_at(&all->points, i), data.points + data.count * 2 * d);
    data.values[data.count] =
        (facts_of(all, i)->loss - facts_of(all, self->best)->loss) / self->unit;
    data.reaches[data.count] = reach;
    data.changes[data.count] = change;
    data.loose += rank >= core;
    used[data.count++] = i;
  }
  if (n)
    project_residuals(self, used, &data);
  free(used);
  return data;
}

static void find_walls(loss_model *self, const ranked *order, size_t count, size_t core) {
  const scored_points *all = self->scored;
  size_t width = 2 * all->prior->dimension, found = 0;
  double depth = fmax(order[core - 1].loss, posterior_depth(width / 2));
  self->walls = allocate(count * width, sizeof(double));
  for (size_t rank = core; rank < count; rank++) {
    size_t i = order[rank].sample;
    loss_forecast said = loss_model_forecast(self, rows_at(&all->points, i), 1);
    double rise = *said.losses - facts_of(all, self->best)->loss;
    if (rise < 2 * depth && facts_of(all, i)->loss - *said.losses > depth)
      memcpy(self->walls + found++ * width, said.places, width * sizeof(double));
    loss_forecast_destroy(&said);
  }
  self->wall_count = found;
}

void loss_model_create(loss_model *self, const scored_points *scored, const ranked *order,
                       size_t count, component frame, double *tuning, int passes) {
  size_t d = scored->prior->dimension, core = core_of(scored, order, count);
  *self = (loss_model){scored, .best = order->sample, .radius = 1};
  self->frame = memcpy(allocate(component_size(d), sizeof(double)), frame.share,
                       component_size(d) * sizeof(double));
  self->deviations = allocate(d, sizeof(double));
  for (size_t j = 0; j < d; j++)
    self->deviations[j] = sqrt(dot(frame.factor + j * d, frame.factor + j * d, j + 1));
  self->radius = quantile_over(self, distance_of, order, core, 0.6);
  self->unit = quantile_over(self, change_of, order, core, 0.8);
  kriging_create(&self->process, gather(self, order, count, core), tuning, passes);
  for (size_t rank = 0; rank < count && isfinite(order[rank].loss); rank++)
    self->span = fmax(self->span, pow(widest_span * distance_of(self, order[rank].sample), 2));
  find_walls(self, order, count, core);
}

void loss_model_destroy(loss_model *self) {
  kriging_destroy(&self->process);
  free(self->frame);
  free(self->deviations);
  free(self->walls);
  *self = (loss_model){0};
}

static double nearest(const double *own, const double *places, const double *reaches, size_t count,
                      size_t d) {
  double least = INFINITY;
  for (size_t i = 0; i < count; i++) {
    double sum = 0;
    for (size_t j = 0; j < d; j++)
      sum += (own[j] - places[2 * d * i + j]) * (own[j] - places[2 * d * i + j]);
    least = !reaches || reaches[i] < 2 ? fmin(least, sum) : least;
  }
  return sqrt(least);
}

static bool is_walled(const loss_model *self, const double *own) {
  const kriging_data *data = &self->process.data;
  return self->wall_count &&
         nearest(own, self->walls, NULL, self->wall_count, data->dimension) <
             wall_share * nearest(own, data->points, data->changes, data->count, data->dimension);
}

/* `length` is that of the best residuals. The variance of a square of a normal is 4 mean^2 variance
 * + 2 variance^2. */
static void sum_squares(const loss_model *self, const double *changes, double length,
                        loss_forecast *said, size_t i) {
  const scored_points *all = self->scored;
  double squares = 0, variance = 0;
  for (size_t k = 0; k < self->process.data.outputs; k++) {
    double mean = (k ? 0 : length) + self->unit * changes[k];
    double own = self->unit * self->unit * self->process.variances[k] * said->variances[i];
    squares += mean * mean;
    variance += own * (4 * mean * mean + 2 * own);
  }
  said->losses[i] = scorer_loss(all->model, squares);
  said->deviations[i] = scorer_loss(all->model, squares + sqrt(variance)) - said->losses[i];
}

loss_forecast loss_model_forecast(const loss_model *self, const double *points, size_t count) {
  const scored_points *all = self->scored;
  const kriging *process = &self->process;
  size_t d = all->prior->dimension, outputs = process->data.outputs, n = all->residuals.width;
  loss_forecast said = {count, allocate(count * (3 + 2 * d + outputs), sizeof(double))};
  said.deviations = said.losses + count;
  said.variances = said.deviations + count;
  said.places = said.variances + count;
  said.roots = allocate_aligned(count * process->data.count, sizeof(double));
  double *means = said.places + count * 2 * d;
  for (size_t i = 0; i < count; i++)
    place(self, points + i * d, said.places + i * 2 * d);
  kriging_predict(process, said.places, count, means, said.variances, said.roots);
  const double *best = n ? rows_at(&all->residuals, self->best) : NULL;
  double length = sqrt(dot(best, best, n));
  for (size_t i = 0; i < count; i++) {
    if (n) {
      sum_squares(self, means + i * outputs, length, &said, i);
    } else {
      double slope;
      said.losses[i] =
          facts_of(all, self->best)->loss + self->unit * kriging_unbend(process, means[i], &slope);
      said.deviations[i] = self->unit * slope * sqrt(*process->variances * said.variances[i]);
    }
    /* However well a polynomial fits, it is not believed far beyond its points. */
    double beyond = dot(said.places + i * 2 * d, said.places + i * 2 * d, d) / self->span;
    if (beyond > 1)
      said.deviations[i] +=
          fabs(said.losses[i] - facts_of(all, self->best)->loss) * (beyond - 1) + (beyond - 1);
    if (!isfinite(said.losses[i] + said.deviations[i]) ||
        is_walled(self, said.places + i * 2 * d)) {
      said.losses[i] = INFINITY;
      said.deviations[i] = 0;
    }
  }
  return said;
}

void loss_forecast_destroy(loss_forecast *self) {
  free(self->losses);
  free(self->roots);
}
