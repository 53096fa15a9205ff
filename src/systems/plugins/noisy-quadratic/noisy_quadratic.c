/* Stochastic gradient descent on a quadratic, with a learning rate that drifts at random:
 *
 *   x_i <- x_i - rate (h_i x_i + noise sqrt(h_i) xi_i)        log rate <- log rate + drift xi
 *
 * The curvatures are h_i = 1 / i, and the loss is the sum of h_i x_i^2 / 2. */
#include <dsml/system.h>

enum { X, RATE };

typedef struct {
  size_t dimension;
  double noise, drift, rate;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->dimension = (size_t)host->integer(host, "dimension", 32, 1, 100000000, "the size of x");
  self->noise = host->real(host, "gradient_noise", 1, 0, INFINITY, "its deviation where h is 1");
  self->drift = host->real(host, "rate_drift", 0.03, 0, 1, "the deviation of a step in log rate");
  self->rate = host->real(host, "start_rate", 1e-3, 1e-300, INFINITY, "the first learning rate");
  host->field(host, "x", DSML_F64, 1, &self->dimension, "the weights, which start at 1");
  host->field(host, "rate", DSML_F64, 0, NULL, "the learning rate");
  host->sense = DSML_LOSS;
  host->lanes = self->dimension <= 1024 ? 64 : 0;
  return DSML_OK;
}

static int init(dsml_call *call) {
  const model *self = call->model;
  for (size_t i = 0; i < self->dimension; i++)
    ((double *)call->fields[X])[i * call->stride] = 1;
  *(double *)call->fields[RATE] = self->rate;
  return DSML_OK;
}

DSML_SIMD static int score(dsml_call *call) {
  const model *self = call->model;
  const double *restrict x = call->fields[X];
  double *restrict loss = call->score;
  for (size_t l = 0; l < call->lanes; l++)
    loss[l] = 0;
  for (size_t i = 0; i < self->dimension; i++, x += call->stride) {
    double half_curvature = 0.5 / (double)(i + 1);
    for (size_t l = 0; l < call->lanes; l++)
      loss[l] += half_curvature * x[l] * x[l];
  }
  return DSML_OK;
}

DSML_SIMD static int step(dsml_call *call) {
  const model *self = call->model;
  const double *restrict xi = call->normals(call, self->dimension + 1);
  double *restrict x = call->fields[X], *restrict rate = call->fields[RATE];
  for (size_t i = 0; i < self->dimension; i++, x += call->stride, xi += call->stride) {
    double curvature = 1 / (double)(i + 1), noise = self->noise * sqrt(curvature);
    for (size_t l = 0; l < call->lanes; l++)
      x[l] -= rate[l] * (curvature * x[l] + noise * xi[l]);
  }
  for (size_t l = 0; l < call->lanes; l++)
    rate[l] *= exp(self->drift * xi[l]);
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system),
    .name = "noisy-quadratic",
    .help = "SGD on a noisy quadratic, with a drifting learning rate",
    .setup = setup,
    .init = init,
    .score = score,
    .step = step};
