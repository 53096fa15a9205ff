/* The Fortran epidemic as an objective: its squared distance from the counts in the job. */
#include <dsml/system.h>

void simulate(double infection, double recovery, int days, double *ill);

typedef struct {
  const double *observed;
  size_t days;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->observed = host->reals(host, "observed", &self->days, "people ill on each day");
  host->field(host, "rates", DSML_F64, 1, (size_t[]){2}, "infection and recovery, per day");
  host->sense = DSML_LOSS;
  host->scratch_bytes = self->days * sizeof(double);
  return self->days || host->declare_only(host) ? DSML_OK : host->fail(host, "observed is empty");
}

static int score(dsml_call *call) {
  const model *self = call->model;
  const double *rates = call->fields[0];
  double *ill = call->scratch;
  simulate(rates[0], rates[1], (int)self->days, ill);
  *call->score = 0;
  for (size_t day = 0; day < self->days; day++)
    *call->score += pow(ill[day] - self->observed[day], 2);
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system), .name = "epidemic", .setup = setup, .score = score};
