/* The residuals of a straight line through five points. */
#include <dsml/system.h>

static int setup(dsml_setup *host) {
  host->field(host, "x", DSML_F64, 1, &(size_t){2}, "the intercept and the slope");
  host->has_residuals = 1;
  return DSML_OK;
}

static int score(dsml_call *call) {
  static const double seen[] = {1.1, 2.9, 5.2, 6.8, 9.1};
  const double *x = call->fields[0];
  double residuals[5];
  for (int t = 0; t < 5; t++)
    residuals[t] = x[0] + x[1] * t - seen[t];
  call->residuals(call, residuals, 5);
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system), .name = "line_fit", .setup = setup, .score = score};
