/* A random walk x <- x + drift + xi whose reward is relayed late: it is x as it was `lag` steps
 * ago. Once the walk has passed `change_at` the lag is `later_lag`, so the best timescales change.
 */
#include <dsml/system.h>

enum { TRAIL, CHANGED };

typedef struct {
  size_t lags[2], length;
  double drift, change_at, scale, shift;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  int64_t lag = host->integer(host, "lag", 10, 0, 1000, "the steps by which the reward is late");
  self->lags[0] = (size_t)lag;
  self->lags[1] =
      (size_t)host->integer(host, "later_lag", lag, 0, 1000, "the same, after change_at");
  self->change_at = host->real(host, "change_at", 0, -INFINITY, INFINITY, "the x that changes it");
  self->drift = host->real(host, "drift", -0.1, -INFINITY, INFINITY, "the mean of a step");
  self->scale = host->real(host, "reward_scale", 1, 0, INFINITY, "multiplies the reward");
  self->shift = host->real(host, "reward_shift", 0, -INFINITY, INFINITY, "is then added to it");
  self->length = 1 + self->lags[self->lags[1] > self->lags[0]];
  host->field(host, "trail", DSML_F64, 1, &self->length, "x now, a step ago, and so on");
  host->field(host, "changed", DSML_F64, 0, NULL, "1 once x has passed change_at");
  host->lanes = 256;
  return DSML_OK;
}

static int score(dsml_call *call) {
  const model *self = call->model;
  const double *trail = call->fields[TRAIL], *changed = call->fields[CHANGED];
  for (size_t l = 0; l < call->lanes; l++)
    call->score[l] =
        self->scale * trail[self->lags[changed[l] != 0] * call->stride + l] + self->shift;
  return DSML_OK;
}

DSML_SIMD static int step(dsml_call *call) {
  const model self = *(const model *)call->model;
  const double *xi = call->normals(call, 1);
  const size_t lanes = call->lanes, stride = call->stride;
  double *trail = call->fields[TRAIL], *changed = call->fields[CHANGED];
  for (size_t age = self.length - 1; age > 0; age--)
#pragma omp simd
    for (size_t l = 0; l < lanes; l++)
      trail[age * stride + l] = trail[(age - 1) * stride + l];
  for (size_t l = 0; l < lanes; l++) {
    trail[l] += self.drift + xi[l];
    changed[l] = trail[l] > self.change_at ? 1 : changed[l];
  }
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system),
    .name = "relay",
    .help = "a random walk whose reward comes late, by a lag that may change",
    .setup = setup,
    .score = score,
    .step = step};
