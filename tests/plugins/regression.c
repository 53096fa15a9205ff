/* A likelihood with a posterior in closed form: y = x[0] + x[1] u + noise, as a reward. It is not
 * finite where |y| is above 1e6. */
#include <dsml/system.h>

static int setup(dsml_setup *host) {
  double *noise = host->model = host->allocate(host, sizeof *noise);
  if (!noise)
    return DSML_FAILED;
  *noise = host->real(host, "noise", 1, 0, INFINITY, "the deviation of y");
  host->field(host, "x", DSML_F64, 1, (size_t[]){2}, "intercept and slope");
  host->field(host, "u", DSML_F64, 0, NULL, "the input");
  host->field(host, "y", DSML_F64, 0, NULL, "the output");
  return DSML_OK;
}

static int score(dsml_call *call) {
  const double noise = *(const double *)call->model, *x = call->fields[0];
  const double u = *(double *)call->fields[1], y = *(double *)call->fields[2];
  double miss = (y - x[0] - x[1] * u) / noise;
  *call->score = fabs(y) > 1e6 ? NAN : -miss * miss / 2 - log(noise * sqrt(2 * M_PI));
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system), .name = "regression", .setup = setup, .score = score};
