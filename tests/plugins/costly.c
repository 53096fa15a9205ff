/* A bowl whose calls sleep, and each leave a line in the file `calls` beside the job. With `steps`
 * it is a random walk whose steps do. */
#include <dsml/system.h>
#include <stdio.h>
#include <time.h>

typedef struct {
  double sleep, noise, price;
  int steps, skips_lanes;
  char calls[4096];
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->sleep = host->real(host, "sleep", 0, 0, 0.9, "seconds per call");
  self->noise = host->real(host, "noise", 0, 0, 1, "of a score");
  self->price = host->real(host, "price", 0, -1, 100, "the cost that a score reports, unless 0");
  self->steps = host->flag(host, "steps", 0, "whether it is a dynamical system");
  self->skips_lanes = host->flag(host, "skips_lanes", 0, "whether only lane 0 has outputs");
  host->lanes = (size_t)host->integer(host, "lanes", 0, 0, 64, "");
  snprintf(self->calls, sizeof self->calls, "%s/calls", host->job_folder);
  host->is_objective = !self->steps;
  host->sense = DSML_LOSS;
  host->field(host, "x", DSML_F64, 1, &(size_t){2}, "");
  return DSML_OK;
}

static void spend(const dsml_call *call, const char *what) {
  const model *self = call->model;
  const double *x = call->fields[0];
  nanosleep(&(struct timespec){0, (long)(1e9 * self->sleep)}, NULL);
  FILE *log = fopen(self->calls, "a");
  for (size_t lane = 0; log && lane < call->lanes; lane++)
    fprintf(log, "%s %.17g %.17g\n", what, x[lane], x[call->stride + lane]);
  if (log)
    fclose(log);
}

static int step(dsml_call *call) {
  double *x = call->fields[0];
  const double *normals = call->normals(call, 1);
  for (size_t lane = 0; lane < call->lanes; lane++)
    x[lane] += normals[lane];
  spend(call, "step");
  return DSML_OK;
}

static int score(dsml_call *call) {
  const model *self = call->model;
  const double *x = call->fields[0], *y = x + call->stride;
  const double *normals = self->noise > 0 ? call->normals(call, 1) : NULL;
  if (!self->steps)
    spend(call, "score");
  for (size_t lane = 0; lane < call->lanes; lane++) {
    call->score[lane] =
        x[lane] * x[lane] + y[lane] * y[lane] + (normals ? self->noise * normals[lane] : 0);
    if (lane && self->skips_lanes)
      continue;
    call->metric(call, "sum", x[lane] + y[lane]);
    if (self->price != 0)
      call->metric(call, "cost", self->price * (1 + fabs(x[lane])));
  }
  return DSML_OK;
}

static int report(dsml_call *call) {
  spend(call, "report");
  call->metric(call, "first", *(const double *)call->fields[0]);
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {.size = sizeof(dsml_system),
                                                .name = "costly",
                                                .setup = setup,
                                                .score = score,
                                                .step = step,
                                                .report = report};
