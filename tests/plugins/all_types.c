/* A state with awkward values of every kind, for dsml export. */
#include <dsml/system.h>

static int setup(dsml_setup *host) {
  host->field(host, "grid", DSML_F32, 2, (size_t[]){2, 3}, "");
  host->field(host, "seed", DSML_I64, 0, NULL, "");
  host->field(host, "=odd, name", DSML_F64, 1, (size_t[]){2}, "");
  host->field(host, "flag", DSML_U8, 0, NULL, "");
  return DSML_OK;
}

static int init(dsml_call *call) {
  for (int i = 0; i < 6; i++)
    ((float *)call->fields[0])[i] = (float)i / -4;
  *(int64_t *)call->fields[1] = INT64_MAX;
  ((double *)call->fields[2])[0] = NAN;
  ((double *)call->fields[2])[1] = 1.0 / 3;
  *(uint8_t *)call->fields[3] = 200;
  return DSML_OK;
}

static int step(dsml_call *call) {
  return DSML_OK;
}

static int score(dsml_call *call) {
  *call->score = 0;
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {.size = sizeof(dsml_system),
                                                .name = "all_types",
                                                .setup = setup,
                                                .score = score,
                                                .step = step,
                                                .init = init};
