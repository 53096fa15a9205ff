/* A plain random walk that can be slow, large, non-finite or failing, and that leaves a file named
 * after each process that steps it. */
#include <dsml/system.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

typedef struct {
  double nan_above, sleep;
  size_t floats;
  int64_t failing_rank, rank;
  const char *witness_folder;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->nan_above = host->real(host, "nan_above", 1e300, -INFINITY, INFINITY, "");
  self->sleep = host->real(host, "sleep", 0, 0, 0.5, "seconds per step");
  self->floats = (size_t)host->integer(host, "floats", 1, 1, INT64_MAX, "");
  self->failing_rank = host->integer(host, "failing_rank", -1, -1, 1000, "");
  self->witness_folder = host->flag(host, "witness", 0, "") ? host->output_folder : NULL;
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  rank = rank ? rank : getenv("PMI_RANK");
  self->rank = rank ? strtol(rank, NULL, 10) : 0;
  host->sense = (dsml_sense)host->choice(host, "sense", "reward|loss", "");
  host->field(host, "x", DSML_F64, 0, NULL, "");
  host->field(host, "weights", DSML_F32, 1, &self->floats, "");
  return DSML_OK;
}

static void leave_witness(const char *folder) {
  static int left;
  char path[4096];
  snprintf(path, sizeof path, "%s/stepped-%d", folder, getpid());
  FILE *file = left++ ? NULL : fopen(path, "w");
  if (file)
    fclose(file);
}

static int step(dsml_call *call) {
  const model *self = call->model;
  if (self->rank == self->failing_rank)
    return call->fail(call, "the reactor is at %d%%", 101);
  if (self->witness_folder)
    leave_witness(self->witness_folder);
  double xi = dsml_normal(call);
  float *weights = call->fields[1];
  *(double *)call->fields[0] += xi;
  for (size_t i = 0; i < self->floats; i++)
    weights[i] = 0.99F * weights[i] + (float)xi;
  if (self->sleep > 0)
    nanosleep(&(struct timespec){0, (long)(1e9 * self->sleep)}, NULL);
  return DSML_OK;
}

static int score(dsml_call *call) {
  double x = *(double *)call->fields[0];
  /* Infinity would win any comparison that forgot to check. */
  double lure = fmod(fabs(x), 0.2) < 0.1 ? INFINITY : NAN;
  *call->score = x > ((const model *)call->model)->nan_above ? lure : x;
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system), .name = "probe", .setup = setup, .step = step, .score = score};
