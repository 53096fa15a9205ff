/*   whiten the cluster's points, and turn them to the axes of their canonical correlations
 *   along each axis, fit a ridge regression, with its penalty by generalised cross-validation
 *   (Golub, Heath and Wahba, 1979) */
#include "bayes/simulation/linear.h"

#include "base/memory.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

static const double least_deviation = 1e-5; /* of a simulator without noise, in each round */

typedef struct {
  const examples *source;
  size_t dimension, width, rows;
  double *weights, total,
      effective;     /* a weight is 0 outside the cluster, and for those kept aside */
  double *x, *y;     /* centred features along their principal axes, and points */
  double *variances; /* the sum of squares of each column of x */
  double *products;  /* [axis of y][column of x] */
} cluster_fit;

/* Subtracts the weighted mean, which it leaves in `mean`. */
static void centre(const cluster_fit *self, double *rows, size_t width, double *mean) {
  combine_rows(rows, self->rows, width, self->weights, mean);
  scale(mean, 1 / self->total, width);
  for (size_t i = 0; i < self->rows; i++)
    add_multiple(rows + i * width, -1, mean, width);
}

/* into = a' W b */
static void cross(const cluster_fit *self, const double *a, size_t a_width, const double *b,
                  size_t b_width, double *into) {
  double *weighted =
      memcpy(allocate(self->rows * a_width, sizeof *a), a, self->rows * a_width * sizeof *a);
  for (size_t i = 0; i < self->rows; i++)
    scale(weighted + i * a_width, self->weights[i], a_width);
  multiply(AT_B, a_width, b_width, self->rows, 1, weighted, b, 0, into);
  free(weighted);
}

/* Puts each row along the axes, which are rows too. */
static void turn(double *rows, size_t count, size_t width, const double *axes) {
  double *before =
      memcpy(allocate(count * width, sizeof *rows), rows, count * width * sizeof *rows);
  multiply(A_BT, count, width, width, 1, before, axes, 0, rows);
  free(before);
}

static void prepare_features(cluster_fit *self) {
  size_t n = self->width;
  double *axes = allocate(n * (n + 1), sizeof *axes);
  centre(self, memcpy(self->x, self->source->features, self->rows * n * sizeof *axes), n,
         axes + n * n);
  cross(self, self->x, n, self->x, n, axes);
  eigenvectors(axes, n, self->variances);
  turn(self->x, self->rows, n, axes);
  for (size_t k = 0; k < n; k++)
    self->variances[k] = fmax(self->variances[k], 0);
  free(axes);
}

/* In the focus's own deviations. Sets the map back to the points. */
static void prepare_points(cluster_fit *self, component focus, double *middle, double *axes) {
  size_t d = self->dimension, n = self->width;
  double *left = allocate(d * (d + 2), sizeof *left), *mean = left + d * d, *values = mean + d;
  for (size_t i = 0; i + 1 < self->rows; i++)
    component_whiten(focus, d, example_point(self->source, i), self->y + i * d);
  centre(self, self->y, d, mean);
  cross(self, self->y, d, self->x, n, self->products);
  cross(self, self->y, d, self->y, d, left);
  double penalty = 1e-9 * self->total + (self->effective < 2 * (double)n ? (double)n : 0);
  for (size_t i = 0; i < d * d; i++)
    for (size_t k = 0; k < n; k++)
      left[i] -= self->products[i / d * n + k] * self->products[i % d * n + k] /
                 (self->variances[k] + penalty);
  eigenvectors(left, d, values);
  turn(self->y, self->rows, d, left);
  cross(self, self->y, d, self->x, n, self->products);
  for (size_t j = 0; j < d; j++) {
    middle[j] = focus.mean[j] + dot(focus.factor + j * d, mean, j + 1);
    for (size_t axis = 0; axis < d; axis++)
      axes[axis * d + j] = dot(focus.factor + j * d, left + axis * d, j + 1);
  }
  free(left);
}

static double best_penalty(const cluster_fit *self, size_t axis) {
  enum { PENALTIES = 28 };
  const double *products = self->products + axis * self->width;
  double whole = 0, best = INFINITY, chosen = INFINITY;
  for (size_t i = 0; i < self->rows; i++)
    whole += self->weights[i] * pow(self->y[i * self->dimension + axis], 2);
  for (int step = 0; step < PENALTIES; step++) {
    double penalty = self->total * pow(10, 3.5 - step / 2.0), left = whole,
           freedom = self->effective - 1, leverage = 0;
    for (size_t k = 0; k < self->width; k++) {
      double sum = self->variances[k] + penalty;
      left -= products[k] * products[k] * (sum + penalty) / sum / sum;
      freedom -= self->variances[k] / sum;
      leverage += pow(self->x[(self->rows - 1) * self->width + k], 2) / sum * self->total;
    }
    /* The data must not lie far out along what the fit relies on, as if it were a guess. */
    bool is_within = leverage < 20 + 4 * (self->effective - freedom);
    if (is_within && freedom > self->effective / 4 && fabs(left) / freedom / freedom < best) {
      best = fabs(left) / freedom / freedom;
      chosen = penalty;
    }
  }
  return chosen;
}

/* Returns the deviation of what is left. `predictions` are `stride` apart. */
static double predict(const cluster_fit *self, size_t axis, double *predictions, size_t stride) {
  size_t n = self->width;
  double penalty = best_penalty(self, axis), squares = 0, *inverses = allocate(n, sizeof *inverses);
  for (size_t k = 0; k < n; k++)
    inverses[k] = 1 / (self->variances[k] + penalty);
  for (size_t i = 0; i < self->rows; i++) {
    double sum = 0, leverage = 0, y = self->y[i * self->dimension + axis];
    for (size_t k = 0; k < n; k++) {
      sum += self->x[i * n + k] * inverses[k] * self->products[axis * n + k];
      leverage += self->x[i * n + k] * inverses[k] * self->x[i * n + k];
    }
    leverage = fmin(self->weights[i] * leverage, 0.999);
    predictions[i * stride] = (sum - leverage * y) / (1 - leverage);
    squares += self->weights[i] * pow(y - predictions[i * stride], 2);
  }
  free(inverses);
  return self->effective > 3 ? fmax(sqrt(squares / self->total), least_deviation) : 1;
}

static void fit_cluster(linear_model *self, const examples *source, size_t cluster) {
  size_t d = self->dimension, n = source->width, rows = source->count + 1,
         stride = self->clusters * d;
  cluster_fit fit = {source, d, n, rows,
                     allocate(rows * (1 + n + d) + n * (d + 1), sizeof(double))};
  fit.x = fit.weights + rows;
  fit.y = fit.x + rows * n;
  fit.variances = fit.y + rows * d;
  fit.products = fit.variances + n;
  for (size_t i = 0; i < source->count; i++)
    if (source->items[i].cluster == cluster && example_fold(source, i) != KEPT_ASIDE)
      fit.total += fit.weights[i] = source->items[i].weight;
  fit.effective = fit.total ? fit.total * fit.total / dot(fit.weights, fit.weights, rows) : 0;
  self->shares[cluster] = fit.total = fmax(fit.total, 1e-3);
  prepare_features(&fit);
  prepare_points(&fit, proposal_component(&source->focus, cluster), self->centres + cluster * d,
                 self->axes + cluster * d * d);
  for (size_t axis = 0; axis < d; axis++) {
    double *predictions = self->predictions + cluster * d + axis;
    double deviation = self->deviations[cluster * d + axis] =
        predict(&fit, axis, predictions, stride);
    for (size_t i = 0; i < source->count; i++)
      if (source->items[i].cluster == cluster)
        self->residuals[i * d + axis] = (fit.y[i * d + axis] - predictions[i * stride]) / deviation;
  }
  free(fit.weights);
}

linear_model linear_fit(const examples *source) {
  size_t d = source->focus.dimension, clusters = source->focus.count, rows = source->count + 1;
  linear_model self = {d, clusters,
                       allocate(clusters * (1 + d * (d + 2 + rows)) + rows * d, sizeof(double))};
  self.centres = self.shares + clusters;
  self.axes = self.centres + clusters * d;
  self.deviations = self.axes + clusters * d * d;
  self.predictions = self.deviations + clusters * d;
  self.residuals = self.predictions + rows * clusters * d;
  for (size_t cluster = 0; cluster < clusters; cluster++)
    fit_cluster(&self, source, cluster);
  return self;
}

ranked *linear_nearest(const linear_model *self, size_t count) {
  size_t width = self->clusters * self->dimension;
  double *squares = allocate(count, sizeof *squares);
  ranked *order = allocate(count, sizeof *order);
  for (size_t i = 0; i < count; i++)
    for (size_t k = 0; k < width; k++)
      squares[i] += pow((self->predictions[i * width + k] - self->predictions[count * width + k]) /
                            self->deviations[k],
                        2);
  rank_losses(squares, count, order);
  free(squares);
  return order;
}

void linear_destroy(linear_model *self) {
  free(self->shares);
}
