#include "library/caller.h"

#include "model/load.h"
#include "model/point.h"
#include "model/workspace.h"

#include <stdlib.h>

typedef struct {
  const dsml_evaluation *told; /* NULL while a seed is wanted */
  uint64_t seed;
} caller;

static int setup(dsml_setup *host, options *job) {
  size_t dimension = point_dimension(host, job, 0);
  host->model = allocate(1, sizeof(caller));
  options_integer(job, "run.digest", 0, 0, UINT32_MAX,
                  "has no effect; a resumed run tests its scores");
  host->sense = options_choice(job, "system.sense", "reward|loss", DSML_LOSS,
                               "\"loss\" or \"reward\"; by default \"loss\"");
  host->has_residuals = options_flag(job, "system.residuals", false,
                                     "whether evaluations give residuals; by default false");
  options_text(job, "system.function", "the caller", "the model's name, for reports");
  if (host->has_residuals && host->sense != DSML_LOSS)
    options_reject(job, "system.residuals", "make a loss, which cannot be maximised");
  bool is_single = options_choice(job, "system.precision", "float64|float32", 0,
                                  "\"float32\" rounds every point to that; by default \"float64\"");
  if (dimension)
    host->field(host, "x", is_single ? DSML_F32 : DSML_F64, 1, &dimension, "the point");
  return DSML_OK;
}

static int score(dsml_call *call) {
  caller *self = (caller *)call->model;
  const dsml_evaluation *told = self->told;
  if (!told) {
    self->seed = *call->seeds(call);
    return DSML_OK;
  }
  *call->score = told->score;
  call->drew |= told->used_seed != 0;
  if (told->residual_count)
    call->residuals(call, told->residuals, told->residual_count);
  for (size_t i = 0; i < told->output_count; i++)
    workspace_output(workspace_of(call), 0, told->output_names[i], told->outputs[i]);
  return DSML_OK;
}

simulator *caller_open(const simulator_request *request, error *err) {
  static const bridge way = {
      {.size = sizeof(dsml_system), .name = "the model", .teardown = free, .score = score},
      setup,
      .reads_no_state = true};
  return simulator_open(&way.table, &way, request, err);
}

bool caller_record(const simulator *system, trial *cell, const dsml_evaluation *told,
                   recorder *record, error *err) {
  ((caller *)system->model)->told = told;
  if (!trial_record(cell, system, record, err)) {
    err->status = STATUS_USAGE;
    return false;
  }
  if (record->wanted.timed)
    *record->seconds = told->seconds;
  return true;
}

uint64_t caller_seed(const simulator *system, const trial *cell) {
  caller *self = system->model;
  trial unscored = *cell;
  error none;
  unscored.sums = &(double){0};
  self->told = NULL;
  trial_run(&unscored, system, &none);
  return self->seed;
}
