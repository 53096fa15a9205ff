/* The likelihood of a Wiener process's log volatility h, given an increment. With
 * x = (W - previous W) / sqrt(elapsed), the loss is h + x^2 exp(-2h) / 2 + log(2 pi) / 2. */
#include <dsml/system.h>

enum { FIELD_LOG_SIGMA, FIELD_VALUE, FIELD_PREVIOUS, FIELD_ELAPSED };

typedef struct {
  int is_path;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->is_path =
      host->choice(host, "values", "path|normalised",
                   "the process itself, or increments over the root of their time") == 0;
  host->field(host, "log_sigma", DSML_F64, 0, NULL, "the log of the volatility, which is inferred");
  host->field(host, "value", DSML_F64, 0, NULL, "the observation");
  if (self->is_path) {
    host->field(host, "previous_value", DSML_F64, 0, NULL, "the observation before");
    host->field(host, "elapsed", DSML_F64, 0, NULL, "the time between the two");
  }
  host->sense = DSML_LOSS;
  host->lanes = 256;
  return DSML_OK;
}

static int init(dsml_call *call) {
  const model *self = call->model;
  for (size_t l = 0; self->is_path && l < call->lanes; l++)
    ((double *)call->fields[FIELD_ELAPSED])[l] = 1;
  return DSML_OK;
}

static int score(dsml_call *call) {
  const double half_log_two_pi = 0.9189385332046727;
  const model *self = call->model;
  const double *h = call->fields[FIELD_LOG_SIGMA], *value = call->fields[FIELD_VALUE];
  const double *previous = self->is_path ? call->fields[FIELD_PREVIOUS] : NULL;
  const double *elapsed = self->is_path ? call->fields[FIELD_ELAPSED] : NULL;
  for (size_t l = 0; l < call->lanes; l++) {
    double x = self->is_path ? (value[l] - previous[l]) / sqrt(elapsed[l]) : value[l];
    double standardised = x * exp(-h[l]);
    call->score[l] = h[l] + standardised * standardised / 2 + half_log_two_pi;
  }
  return DSML_OK;
}

const dsml_system wiener_system = {.size = sizeof(dsml_system),
                                   .name = "wiener",
                                   .help = "the likelihood of a Wiener process, for [inference]",
                                   .setup = setup,
                                   .score = score,
                                   .init = init};
