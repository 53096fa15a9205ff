/* A command as a system. An objective runs once for a score. One with a state runs to take steps,
 * and its score is what that run printed. */
#include "bridges/command/model.h"

#include "base/files.h"
#include "model/bridge.h"

#include <stdlib.h>

static command_model *model_of(const dsml_call *call) {
  return (command_model *)call->model;
}

static int status_of(dsml_call *call, bool ok, const error *err) {
  return ok ? DSML_OK : call->fail(call, "%s", err->message);
}

static int score(dsml_call *call) {
  const restart *state = &model_of(call)->restart;
  error err;
  bool is_lost;
  return status_of(call,
                   state->name ? restart_peek(state, call->score, &is_lost, &err)
                               : command_run(call, 0, call->score, &err),
                   &err);
}

static int advance(dsml_call *call, int64_t steps) {
  const command_model *model = model_of(call);
  int64_t at_once = model->uses_steps && !call->score ? steps : 1;
  error err;
  double printed;
  bool is_lost, ok = true;
  for (; ok && steps > 0; steps -= at_once) {
    ok = restart_peek(&model->restart, &printed, &is_lost, &err) &&
         (is_lost || command_run(call, at_once, &printed, &err));
    if (ok && call->score)
      *call->score += printed;
  }
  return status_of(call, ok, &err);
}

static int step(dsml_call *call) {
  call->score = NULL;
  return advance(call, 1);
}

static int init(dsml_call *call) {
  command_model *model = model_of(call);
  char *folder = path_join(model->job_folder, model->restart.name);
  error err;
  bool exists, ok = path_find(folder, &exists, &err) &&
                    restart_pack(&model->restart, exists ? folder : NULL, NAN, false, &err);
  free(folder);
  return status_of(call, ok, &err);
}

static int load_state(dsml_call *call, const char *path) {
  error err;
  return status_of(call, restart_load(&model_of(call)->restart, path, &err), &err);
}

static int store_state(dsml_call *call, const char *path) {
  error err;
  return status_of(call, restart_store(&model_of(call)->restart, path, &err), &err);
}

static const opaque_calls *opaque(const void *model) {
  static const opaque_calls calls = {load_state, store_state, .stores_cheaply = true};
  return ((const command_model *)model)->restart.name ? &calls : NULL;
}

static void trim(dsml_system *table, const void *model) {
  if (!opaque(model))
    table->init = NULL;
}

const bridge command_bridge = {.table = {.size = sizeof(dsml_system),
                                         .name = "the command",
                                         .score = score,
                                         .step = step,
                                         .init = init,
                                         .teardown = command_teardown,
                                         .advance = advance},
                               .setup = command_setup,
                               .fingerprint = command_fingerprint,
                               .keeps_folders = true,
                               .trim = trim,
                               .opaque = opaque};
