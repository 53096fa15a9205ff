/* A request holds the scores so far, each field with its lanes first, and then legs: so many steps
 * on the first so many lanes, with their random numbers. So futures of many lengths share a round
 * trip, which costs as much as ten steps of a small vectorised model. */
#include "bridges/python/python.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/bridge.h"
#include "model/fingerprint.h"
#include "model/workspace.h"

#include <stdlib.h>
#include <string.h>

enum {
  NOISE_PER_REQUEST = 1 << 14, /* values, which then fit in a socket's buffer */
  MOST_NOISE = 1 << 29
};

bool python_exchange(python_model *self, error *err) {
  self->request.header.model = self->number;
  return runner_exchange(self->process, &self->request, &self->reply, err);
}

bool python_reply_is_whole(const python_model *self, error *err) {
  return runner_reply_is_whole(self->process, &self->reply, err);
}

/* Spacings are in values. */
static void transpose(char *to, size_t to_spacing, const char *from, size_t from_spacing,
                      size_t rows, size_t columns, size_t bytes) {
  if ((rows == 1 && to_spacing == 1) || (columns == 1 && from_spacing == 1)) {
    memcpy(to, from, rows * columns * bytes);
    return;
  }
  for (size_t row = 0; row < rows; row++)
    for (size_t column = 0; column < columns; column++) {
      char *target = to + (column * to_spacing + row) * bytes;
      const char *source = from + (row * from_spacing + column) * bytes;
      /* A constant size makes the usual case a single move. */
      if (bytes == sizeof(double))
        memcpy(target, source, sizeof(double));
      else
        memcpy(target, source, bytes);
    }
}

static void begin_request(python_model *self, dsml_call *call, message_kind kind) {
  message *request = &self->request;
  bool scored = kind == MESSAGE_ADVANCE && call->score;
  message_begin(request, (message_header){.kind = kind, .lanes = call->lanes, .flag = scored});
  const workspace *space = workspace_of(call);
  if (kind == MESSAGE_SCORE && !self->is_vectorized && space->record &&
      (space->record->wanted.timed || isfinite(space->slice)))
    request->header.flag = (uint32_t)fmin(ceil(1e6 * space->slice), UINT32_MAX);
  self->drew_before = call->drew;
  double *sums = message_extend(request, call->lanes * sizeof(double));
  for (size_t l = 0; l < call->lanes; l++)
    sums[l] = scored ? call->score[l] : 0;
  for (size_t f = 0; f < self->field_count; f++) {
    python_field part = self->fields[f];
    transpose(message_extend(request, call->lanes * part.count * part.value_bytes), part.count,
              call->fields[f], call->stride, part.count, call->lanes, part.value_bytes);
  }
}

static void take_scores(python_model *self, dsml_call *call) {
  size_t bytes = self->request.header.lanes * sizeof(double);
  const void *scores = message_take(&self->reply, bytes);
  if (scores && call->score)
    memcpy(call->score, scores, bytes);
}

static void take_fields(python_model *self, dsml_call *call) {
  size_t lanes = self->request.header.lanes;
  for (size_t f = 0; f < self->field_count; f++) {
    python_field part = self->fields[f];
    const char *values = message_take(&self->reply, lanes * part.count * part.value_bytes);
    if (values)
      transpose(call->fields[f], call->stride, values, part.count, lanes, part.count,
                part.value_bytes);
  }
}

static void take_seconds(python_model *self, dsml_call *call) {
  workspace *space = workspace_of(call);
  const uint64_t *lanes = message_take(&self->reply, sizeof *lanes);
  self->reply.malformed |= lanes && (!*lanes || *lanes > call->lanes);
  const double *seconds =
      !lanes || self->reply.malformed ? NULL : message_take(&self->reply, *lanes * sizeof *seconds);
  space->timed_lanes = seconds ? *lanes : 0;
  for (size_t lane = 0; space->record->wanted.timed && lane < space->timed_lanes; lane++)
    space->record->seconds[workspace_cell(space, lane)] += seconds[lane];
}

/* One lane's numbers, after the lane and the size of their name. Residuals have none. */
static void take_array(python_model *self, dsml_call *call, size_t count) {
  message *reply = &self->reply;
  const uint64_t *heading = message_take(reply, 2 * sizeof *heading);
  if (reply->malformed || (reply->malformed = heading[0] >= self->request.header.lanes ||
                                              heading[1] > reply->header.size))
    return;
  const char *name = heading[1] ? message_take(reply, heading[1]) : NULL;
  const double *values = message_take(reply, count * sizeof *values);
  if (reply->malformed || (reply->malformed = name && name[heading[1] - 1]))
    return;
  if (name)
    workspace_array(workspace_of(call), heading[0], name, values, count);
  else
    call->score[*heading] = workspace_residuals(workspace_of(call), *heading, values, count, 1);
}

/* For each name, its values with their lanes, in the order in which they came. Without a name they
 * are an array. */
static void take_outputs(python_model *self, dsml_call *call) {
  message *reply = &self->reply;
  for (const uint64_t *sizes;
       reply->read < reply->header.size && (sizes = message_take(reply, 2 * sizeof *sizes));) {
    reply->malformed |= sizes[0] > reply->header.size || sizes[1] > reply->header.size;
    if (!sizes[0]) {
      take_array(self, call, sizes[1]);
      continue;
    }
    const char *name = message_take(reply, sizes[0]);
    const uint64_t *lanes = message_take(reply, sizes[1] * sizeof *lanes);
    const double *values = message_take(reply, sizes[1] * sizeof *values);
    for (size_t i = 0; !reply->malformed && i < sizes[1]; i++)
      if (!(reply->malformed = name[sizes[0] - 1] || lanes[i] >= self->request.header.lanes))
        workspace_output(workspace_of(call), lanes[i], name, values[i]);
  }
}

static void take_metrics(python_model *self, dsml_call *call) {
  message *reply = &self->reply;
  while (!reply->malformed && reply->read < reply->header.size) {
    const char *name = message_take_word(reply), *value = message_take_word(reply);
    if (!reply->malformed)
      call->metric(call, name, strtod(value, NULL));
  }
}

static void add_rows(message *request, dsml_call *call, const double *(*draw)(dsml_call *, size_t),
                     size_t rows) {
  const double *values = rows ? draw(call, rows) : NULL;
  size_t bytes = call->lanes * sizeof(double);
  for (size_t row = 0; row < rows; row++)
    memcpy(message_extend(request, bytes), values + row * call->stride, bytes);
}

/* A seed for every step, since how steps are grouped into calls depends on the other lanes. */
static void add_leg(message *request, dsml_call *call, draw_counts draws, size_t steps) {
  const uint64_t heading[] = {call->lanes, steps, steps * draws.seeds, steps * draws.normals,
                              steps * draws.uniforms};
  memcpy(message_extend(request, sizeof heading), heading, sizeof heading);
  size_t bytes = call->lanes * sizeof(uint64_t);
  for (size_t row = 0; row < steps * draws.seeds; row++)
    memcpy(message_extend(request, bytes), call->seeds(call), bytes);
  add_rows(request, call, call->normals, steps * draws.normals);
  add_rows(request, call, call->uniforms, steps * draws.uniforms);
}

static int finish_request(python_model *self, dsml_call *call) {
  message_kind kind = (message_kind)self->request.header.kind;
  self->waiting_noise = self->waiting_steps = 0;
  error err;
  if (!python_exchange(self, &err)) {
    self->holding = false;
    return call->fail(call, "%s", err.message);
  }
  call->drew = self->drew_before || self->reply.header.flag;

  if (kind == MESSAGE_REPORT) {
    take_metrics(self, call);
  } else if (kind == MESSAGE_COUNT_DRAWS) {
    size_t *counts[] = {&self->step.draws.normals, &self->step.draws.uniforms,
                        &self->score.draws.normals, &self->score.draws.uniforms};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
      *counts[i] = message_take_count(&self->reply, INT64_MAX / 4);
  } else {
    take_scores(self, call);
  }
  if (kind == MESSAGE_INIT || kind == MESSAGE_ADVANCE)
    take_fields(self, call);
  if (kind == MESSAGE_SCORE && self->request.header.flag)
    take_seconds(self, call);
  take_outputs(self, call);
  return python_reply_is_whole(self, &err) ? DSML_OK : call->fail(call, "%s", err.message);
}

static int ask(dsml_call *call, message_kind kind, draw_counts draws) {
  python_model *self = (python_model *)call->model;
  begin_request(self, call, kind);
  add_leg(&self->request, call, draws, 1);
  return finish_request(self, call);
}

static draw_counts draws_of_step(const python_model *self, bool scored) {
  draw_counts step = self->step.draws, score = scored ? self->score.draws : (draw_counts){0};
  return (draw_counts){step.seeds + score.seeds, step.normals + score.normals,
                       step.uniforms + score.uniforms};
}

static size_t total_of(draw_counts draws) {
  return draws.seeds + draws.normals + draws.uniforms;
}

/* A vectorised model is tried once, on the first real state, to see how much it draws. */
static int learn_draws(dsml_call *call) {
  python_model *self = (python_model *)call->model;
  if (self->draws_are_known)
    return DSML_OK;
  if (ask(call, MESSAGE_COUNT_DRAWS, (draw_counts){0}) != DSML_OK)
    return DSML_FAILED;
  size_t total = total_of(draws_of_step(self, true));
  self->draws_are_known = total <= MOST_NOISE / call->stride;
  return self->draws_are_known
             ? DSML_OK
             : call->fail(call, "%zu random numbers per step and row pass %s; lower run.lanes",
                          total, bytes_text(8.0 * MOST_NOISE).text);
}

static int advance(dsml_call *call, int64_t steps) {
  python_model *self = (python_model *)call->model;
  if (learn_draws(call) != DSML_OK)
    return DSML_FAILED;
  draw_counts draws = draws_of_step(self, call->score);
  size_t per_step = larger(total_of(draws) * call->lanes, 1);
  for (size_t left = (size_t)steps; left;) {
    if (!self->waiting_noise)
      begin_request(self, call, MESSAGE_ADVANCE);
    size_t room = smaller((NOISE_PER_REQUEST - self->waiting_noise) / per_step,
                          STEPS_PER_REQUEST - self->waiting_steps);
    size_t taken = smaller(left, larger(room, 1));
    add_leg(&self->request, call, draws, taken);
    self->waiting_noise += taken * per_step;
    self->waiting_steps += taken;
    left -= taken;
    bool may_wait = self->holding && call->score && taken < room;
    if (!may_wait && finish_request(self, call) != DSML_OK)
      return DSML_FAILED;
  }
  return DSML_OK;
}

static int hold(dsml_call *call, bool holding) {
  python_model *self = (python_model *)call->model;
  self->holding = holding;
  return self->waiting_noise ? finish_request(self, call) : DSML_OK;
}

static int step(dsml_call *call) {
  call->score = NULL;
  return advance(call, 1);
}

static int score(dsml_call *call) {
  const python_model *self = call->model;
  return learn_draws(call) == DSML_OK ? ask(call, MESSAGE_SCORE, self->score.draws) : DSML_FAILED;
}

static int init(dsml_call *call) {
  const python_model *self = call->model;
  return ask(call, MESSAGE_INIT, self->init.draws);
}

static int feasible(dsml_call *call) {
  return ask(call, MESSAGE_FEASIBLE, (draw_counts){0});
}

static int log_prior(dsml_call *call) {
  return ask(call, MESSAGE_LOG_PRIOR, (draw_counts){0});
}

static int report(dsml_call *call) {
  const python_model *self = call->model;
  return ask(call, MESSAGE_REPORT, self->report.draws);
}

static int transfer(dsml_call *call, message_kind kind, const char *path) {
  python_model *self = (python_model *)call->model;
  message_begin(&self->request,
                (message_header){.kind = kind, .flag = workspace_of(call)->may_fail});
  message_add_word(&self->request, path ? path : "");
  error err;
  return python_exchange(self, &err) ? DSML_OK : call->fail(call, "%s", err.message);
}

static int load_state(dsml_call *call, const char *path) {
  return transfer(call, MESSAGE_LOAD_STATE, path);
}

static int store_state(dsml_call *call, const char *path) {
  return transfer(call, MESSAGE_STORE_STATE, path);
}

static const opaque_calls *opaque(const void *model) {
  static const opaque_calls calls = {load_state, store_state, .can_raise = true};
  return ((const python_model *)model)->is_stateful ? &calls : NULL;
}

static void teardown(void *model) {
  python_model *self = model;
  error unused;
  message_begin(&self->request, (message_header){.kind = MESSAGE_CLOSE});
  if (self->process)
    python_exchange(self, &unused);
  message_destroy(&self->request);
  message_destroy(&self->reply);
  free(self->fields);
  free(self);
}

static void trim(dsml_system *table, const void *model) {
  const python_model *self = model;
  table->init = self->init.defined ? init : NULL;
  table->feasible = self->feasible.defined ? feasible : NULL;
  table->report = self->report.defined ? report : NULL;
  table->log_prior = self->log_prior.defined ? log_prior : NULL;
}

static bool fingerprint(void *model, char **text, error *err) {
  python_model *self = model;
  message *reply = &self->reply;
  message_begin(&self->request, (message_header){.kind = MESSAGE_FINGERPRINT});
  if (!python_exchange(self, err))
    return false;
  while (!reply->malformed && reply->read < reply->header.size) {
    const char *subject = message_take_word(reply), *version = message_take_word(reply);
    if (*version)
      fingerprint_add(text, OF_PLATFORM, subject, version);
    else
      fingerprint_add_file(text, OF_MODEL, subject);
  }
  return python_reply_is_whole(self, err);
}

static bool is_serial(const void *model) {
  return !((const python_model *)model)->is_vectorized;
}

const bridge python_bridge = {.table = {.size = sizeof(dsml_system),
                                        .name = "the Python model",
                                        .score = score,
                                        .step = step,
                                        .teardown = teardown,
                                        .advance = advance},
                              .setup = python_setup,
                              .trim = trim,
                              .opaque = opaque,
                              .fingerprint = fingerprint,
                              .is_serial = is_serial,
                              .hold = hold};
