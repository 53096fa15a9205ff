/* The taffy map: a chaotic, piecewise linear map of (-1, 1) with reward x. Its long-run mean is
 * (p - q) / (2p + 2q). */
#include <dsml/system.h>

typedef struct {
  double p, q;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->p = host->real(host, "p", 0.6, 0.001, 0.999, "the chance of crossing from left to right");
  self->q = host->real(host, "q", 0.3, 0.001, 0.999, "the chance of crossing from right to left");
  host->field(host, "x", DSML_F64, 0, NULL, "the position, which is the reward");
  host->lanes = 256;
  return DSML_OK;
}

static int init(dsml_call *call) {
  *(double *)call->fields[0] = 2 * dsml_uniform(call) - 1;
  return DSML_OK;
}

static int score(dsml_call *call) {
  const double *x = call->fields[0];
  for (size_t l = 0; l < call->lanes; l++)
    call->score[l] = x[l];
  return DSML_OK;
}

DSML_SIMD static int step(dsml_call *call) {
  /* Each step shifts bits out of x. Noise refills them, or it would stick at a fixed point. */
  const double refresh = 1e-12, p = ((const model *)call->model)->p;
  const double q = ((const model *)call->model)->q;
  const double *restrict u = call->uniforms(call, 1);
  double *restrict x = call->fields[0];
  for (size_t l = 0; l < call->lanes; l++) {
    double shift = x[l] < 0 ? p : -q;
    double left = x[l] < -p ? 1 - p : p, right = x[l] < q ? q : 1 - q;
    double mapped = (x[l] + shift) / (x[l] < 0 ? left : right);
    x[l] = mapped * (1 - refresh) + refresh * (2 * u[l] - 1);
  }
  return DSML_OK;
}

const dsml_system taffy_system = {.size = sizeof(dsml_system),
                                  .name = "taffy",
                                  .help = "a chaotic map with a known mean",
                                  .setup = setup,
                                  .init = init,
                                  .score = score,
                                  .step = step};
