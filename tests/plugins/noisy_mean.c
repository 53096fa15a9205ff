/* A simulator: two readings of one value, each with a deviation of 1, under a prior that is the
 * standard normal above 0. */
#include <dsml/system.h>

static int setup(dsml_setup *host) {
  host->field(host, "x", DSML_F64, 1, &(size_t){1}, "the value");
  host->has_residuals = 1;
  return DSML_OK;
}

static int score(dsml_call *call) {
  double readings[2];
  for (int i = 0; i < 2; i++)
    readings[i] = *(const double *)call->fields[0] + dsml_normal(call);
  call->residuals(call, readings, 2);
  return DSML_OK;
}

static int log_prior(dsml_call *call) {
  double x = *(const double *)call->fields[0];
  *call->score = x > 0 ? -x * x / 2 : -INFINITY;
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {.size = sizeof(dsml_system),
                                                .name = "noisy_mean",
                                                .setup = setup,
                                                .score = score,
                                                .log_prior = log_prior};
