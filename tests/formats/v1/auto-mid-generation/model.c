#include <dsml/system.h>
#include <stdlib.h>
#include <unistd.h>

enum { PLACE, LAGGED, STEPS, RISES, ROSE };

static int setup(dsml_setup *host) {
  host->field(host, "place", DSML_F64, 1, (size_t[]){2}, "a random walk");
  host->field(host, "lagged", DSML_F32, 0, NULL, "follows the sum of place");
  host->field(host, "steps", DSML_I64, 0, NULL, "steps taken");
  host->field(host, "rises", DSML_I32, 0, NULL, "steps that went up");
  host->field(host, "rose", DSML_U8, 0, NULL, "whether the last one did");
  host->sense = DSML_LOSS;
  return DSML_OK;
}

static int step(dsml_call *call) {
  static int calls;
  if (++calls == 3000 && getenv("PIN_HANG"))
    sleep(60);
  double *place = call->fields[PLACE], move = dsml_normal(call);
  float *lagged = call->fields[LAGGED];
  place[0] += move;
  place[1] += dsml_uniform(call) - 0.5;
  *lagged += (float)(0.25 * (place[0] + place[1] - *lagged));
  *(int64_t *)call->fields[STEPS] += 1;
  *(int32_t *)call->fields[RISES] += move > 0;
  *(uint8_t *)call->fields[ROSE] = move > 0;
  return DSML_OK;
}

static int score(dsml_call *call) {
  *call->score = *(float *)call->fields[LAGGED];
  return DSML_OK;
}

static int report(dsml_call *call) {
  call->metric(call, "rises", *(int32_t *)call->fields[RISES]);
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {.size = sizeof(dsml_system),
                                                .name = "lagged",
                                                .setup = setup,
                                                .step = step,
                                                .score = score,
                                                .report = report};
