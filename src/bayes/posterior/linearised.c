#include "bayes/posterior/linearised.h"

#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

enum { VECTORS = 4 };

void linearised_create(linearised *self, const scorer *model) {
  size_t d = model->prior->dimension;
  double *all = allocate(d * (d + VECTORS), sizeof *all);
  *self = (linearised){model, d, all, all + VECTORS * d, all + d, all + 2 * d, all + 3 * d};
}

void linearised_destroy(linearised *self) {
  free(self->centre);
}

void linearised_bind(linearised *self, archive *store) {
  size_t d = self->dimension;
  archive_bind(store, "posterior/linear/frame", DSML_F64, 2, (size_t[]){d + VECTORS, d},
               self->centre);
  ARCHIVE_MEMBERS(store, "posterior/linear", MEMBER(self, squares), MEMBER(self, log_volume),
                  MEMBER(self, log_noise), MEMBER(self, log_width));
}

/* Returns the deviation of the Gaussian that fits a prior at x. One that is flat there gets a weak
 * pull, without which a direction that the data leave open would have no variance. */
static double fit_prior(const marginal *own, double x, double *slope) {
  const double weak = 0.25; /* our own */
  double h = fmin(0.1, fmin(x - own->low, own->high - x) / 2);
  double up = -marginal_log_density(own, x + h), down = -marginal_log_density(own, x - h);
  double second = (up + down + 2 * marginal_log_density(own, x)) / h / h;
  *slope = isfinite(second) ? (up - down) / 2 / h : 0;
  return 1 / sqrt(isfinite(second) ? fmax(second, weak) : weak);
}

static double precision_along(const linearised *self, size_t k, double variance) {
  return self->information[k] / variance + 1;
}

static double mean_along(const linearised *self, size_t k, double variance) {
  return -(self->pull[k] / variance + self->prior_pull[k]) / precision_along(self, k, variance);
}

/* Of the log noise's posterior, with the parameters integrated out. */
static double noise_depth(const linearised *self, double log_noise) {
  double variance = exp(2 * log_noise), left = self->squares / variance, volume = 0;
  for (size_t k = 0; k < self->dimension; k++) {
    left -= pow(mean_along(self, k, variance), 2) * precision_along(self, k, variance);
    volume += log(precision_along(self, k, variance));
  }
  return (double)self->model->observations * log_noise + (left + volume) / 2;
}

/* On finer and finer grids. Round-off hides a noise far below the residuals at the centre. */
static void fit_noise(linearised *self) {
  enum { GRIDS = 6, NODES = 20 };
  const double reach = 7, wider = 1.05;
  double n = (double)self->model->observations;
  self->log_noise = log(self->squares / n) / 2 - reach + 1;
  for (int pass = 0; pass < GRIDS; pass++) {
    double spacing = reach * pow(NODES, -1 - pass);
    double middle = self->log_noise, least = INFINITY;
    for (int k = -NODES; k <= NODES; k++) {
      double depth = noise_depth(self, middle + k * spacing);
      self->log_noise = depth < least ? middle + k * spacing : self->log_noise;
      least = fmin(least, depth);
    }
  }
  double h = 1 / sqrt(n), at = self->log_noise;
  double second = noise_depth(self, at + h) + noise_depth(self, at - h) - 2 * noise_depth(self, at);
  self->log_width = wider * h / sqrt(fmax(second, h * h));
}

bool linearised_fit(linearised *self, const double *residuals, double *slopes) {
  size_t d = self->dimension, n = (size_t)self->model->residual_count;
  double *units = allocate(3 * d, sizeof *units), *pull = units + d, *prior_pull = pull + d;
  self->squares = dot(residuals, residuals, n);
  self->log_volume = 0;
  for (size_t j = 0; j < d; j++) {
    units[j] =
        fit_prior(&self->model->prior->unknowns[j].marginal, self->centre[j], &prior_pull[j]);
    scale(slopes + j * n, units[j], n);
    pull[j] = dot(slopes + j * n, residuals, n);
    prior_pull[j] *= units[j];
    self->log_volume += log(units[j]);
  }
  multiply(A_BT, d, d, n, 1, slopes, slopes, 0, self->axes);
  bool ok = eigenvectors(self->axes, d, self->information);
  for (size_t k = 0; k < d; k++) {
    double *row = self->axes + k * d;
    self->information[k] = fmax(self->information[k], 0);
    self->pull[k] = dot(row, pull, d);
    self->prior_pull[k] = dot(row, prior_pull, d);
    for (size_t j = 0; j < d; j++)
      row[j] *= units[j];
  }
  free(units);
  if (scorer_infers_noise(self->model))
    fit_noise(self);
  else
    self->log_noise = log(self->model->noise);
  return ok;
}

double linearised_step(const linearised *self, double *step) {
  size_t d = self->dimension;
  double *along = allocate(d, sizeof *along), variance = exp(2 * self->log_noise), square = 0;
  for (size_t k = 0; k < d; k++) {
    along[k] = mean_along(self, k, variance);
    square += along[k] * along[k] * precision_along(self, k, variance);
  }
  combine_rows(self->axes, d, d, along, step);
  free(along);
  return square;
}

static double depth_at(const linearised *self, const scored_point *scored, double log_noise) {
  double depth = scorer_squares(self->model, scored->loss) / 2 / exp(2 * log_noise) -
                 scored->log_prior +
                 (double)self->model->observations * (log_noise + log(2 * M_PI) / 2);
  return isfinite(depth) ? depth : INFINITY;
}

double linearised_depth(const linearised *self, const scored_point *scored) {
  return depth_at(self, scored, self->log_noise);
}

static double log_noise_of(const linearised *self, const double *normals) {
  return self->log_noise + self->log_width * normals[self->dimension];
}

void linearised_draw(const linearised *self, const double *normals, size_t count, double *points) {
  size_t d = self->dimension;
  double *along = allocate(count * d, sizeof *along);
  for (size_t i = 0; i < count; i++) {
    const double *z = normals + i * (d + 1);
    double variance = exp(2 * log_noise_of(self, z));
    for (size_t k = 0; k < d; k++)
      along[i * d + k] =
          mean_along(self, k, variance) + z[k] / sqrt(precision_along(self, k, variance));
    memcpy(points + i * d, self->centre, d * sizeof *points);
  }
  multiply(A_B, count, d, d, 1, along, self->axes, 1, points);
  free(along);
}

double linearised_log_weight(const linearised *self, const double *normals,
                             const scored_point *scored) {
  size_t d = self->dimension, drawn = d + (self->log_width > 0);
  double log_noise = log_noise_of(self, normals), variance = exp(2 * log_noise);
  double sum = self->log_volume + (self->log_width > 0 ? log(self->log_width) : 0) +
               (dot(normals, normals, drawn) + (double)drawn * log(2 * M_PI)) / 2;
  for (size_t k = 0; k < d; k++)
    sum -= log(precision_along(self, k, variance)) / 2;
  return sum - depth_at(self, scored, log_noise);
}
