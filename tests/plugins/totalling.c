/* A bowl that counts its scores and sums their first coordinates. */
#include <dsml/system.h>

static int setup(dsml_setup *host) {
  size_t dimension = (size_t)host->integer(host, "dimension", 2, 2, 2, "");
  host->field(host, "x", DSML_F64, 1, &dimension, "");
  host->totals(host, 2);
  host->sense = DSML_LOSS;
  return DSML_OK;
}

static int score(dsml_call *call) {
  const double *x = call->fields[0], *totals = call->fields[1];
  *call->score = x[0] * x[0] + x[1] * x[1];
  call->metric(call, "seen", totals[0]);
  call->metric(call, "totals[0]", 1);
  call->metric(call, "totals[1]", x[0]);
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system), .name = "totalling", .setup = setup, .score = score};
