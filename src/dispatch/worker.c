#include "dispatch/worker.h"

#include "base/clock.h"
#include "base/console.h"
#include "dispatch/protocol.h"
#include "model/guard.h"
#include "model/spec.h"
#include "transport/messages.h"
#include "transport/world.h"

#include <stdlib.h>
#include <string.h>

/* A sweep may bring many systems; those used last are kept, while they are small. */
enum { KEPT_SYSTEMS = 16 };
static const double most_kept_bytes = 100e6;

typedef struct {
  request_header request;
  void *parts[PART_COUNT];
  size_t spec_size;
  loaded_system *systems[KEPT_SYSTEMS]; /* the current one first */
  const bool *dead;
  uint64_t checked_tick;
  short_text host;
  bool lacks_start, paused, dismissed;
  exit_status code; /* once dismissed */
} worker;

static bool coordinator_died(worker *self) {
  if (self->checked_tick != guard_ticks())
    messages_find_dead();
  self->checked_tick = guard_ticks();
  return self->dead[0];
}

/* False if that rank or rank 0 has died. */
static bool await(worker *self, int rank, int tag, envelope *waiting) {
  for (double since = clock_now(); !messages_peek(rank, tag, waiting); messages_pause(since)) {
    messages_flush();
    if (coordinator_died(self) || self->dead[rank])
      return false;
  }
  return true;
}

static void await_sending(worker *self) {
  for (double since = clock_now(); !messages_flush() && !coordinator_died(self);)
    messages_pause(since);
}

/* Discards what comes before the notice to quit, so that no message is left in flight. */
static exit_status quit(worker *self) {
  quit_notice notice = {STATUS_FAILED, true};
  void *message = NULL;
  envelope waiting = {0};
  while (waiting.tag != TAG_QUIT && await(self, 0, ANY, &waiting))
    messages_receive(&waiting, &message);
  if (message && waiting.tag == TAG_QUIT)
    memcpy(&notice, message, sizeof notice);
  free(message);
  messages_send(0, TAG_GONE, NULL, 0, NULL);
  await_sending(self);
  if (notice.world_is_broken)
    world_mark_broken();
  /* A launcher kills the other ranks when one exits with 75, which is no failure. */
  return notice.status == STATUS_STOPPED ? STATUS_OK : (exit_status)notice.status;
}

/* A stop signal also reaches the programs that a model starts, and spoils their results. Rank 0
 * discards what comes after its own signal, so that is given time to arrive. */
static void let_signal_spread(worker *self) {
  if (!guard_stop_signal() || self->paused)
    return;
  self->paused = true;
  envelope waiting;
  for (double since = clock_now();
       clock_now() - since < 2 && !messages_peek(0, TAG_QUIT, &waiting);)
    messages_pause(since);
}

static void reply_failure(worker *self, const char *message) {
  size_t size = sizeof(reply_header) + strlen(message) + 1;
  reply_header *reply = allocate(size, 1);
  *reply = (reply_header){REPLY_FAILED, .host = self->host};
  memcpy(reply + 1, message, size - sizeof *reply);
  messages_send(0, TAG_REPLY, reply, size, reply);
}

static void during_call(void *context, const call_state *call) {
  worker *self = context;
  envelope waiting;
  if (self->dismissed) {
    if (call->fault)
      console_note("a worker, in teardown: the system %s", call->fault);
    if (guard_stop_signal())
      guard_cancel();
    if (call->lost)
      world_exit(call->fault ? STATUS_FAILED : self->code);
    return;
  }
  if (call->fault) {
    char *message = text_format("the system %s", call->fault);
    reply_failure(self, message);
    free(message);
  }
  messages_flush();
  if (call->fault || messages_peek(0, TAG_QUIT, &waiting) || coordinator_died(self))
    world_exit(quit(self));
}

/* False if a part did not come. */
static bool receive_request(worker *self, const envelope *waiting) {
  void *message = NULL;
  if (!messages_receive(waiting, &message)) {
    free(message);
    return false;
  }
  memcpy(&self->request, message, sizeof self->request);
  const char *next = (char *)message + sizeof self->request;
  bool whole = true;
  for (size_t part = 0; part < PART_COUNT; part++) {
    size_t size = self->request.sizes[part];
    envelope apart;
    if (size > LARGEST_INLINE_PART) {
      whole &= await(self, part == PART_START ? self->request.start_from : 0, TAG_PART, &apart) &&
               messages_receive(&apart, &self->parts[part]);
    } else if (size) {
      self->parts[part] = memcpy(reallocate(self->parts[part], size, 1), next, size);
      next += size;
    }
  }
  free(message);
  if (self->request.sizes[PART_SPEC])
    self->spec_size = self->request.sizes[PART_SPEC];
  /* Requests that were already on their way count on a start that never came. */
  if (self->request.sizes[PART_START])
    self->lacks_start = !whole;
  return whole && (!self->lacks_start || self->request.rule.row_field == ROW_WHOLE_STATE);
}

static void pass_start_on(worker *self) {
  const int *followers = self->parts[PART_FOLLOWERS];
  size_t count = self->request.sizes[PART_FOLLOWERS] / sizeof *followers;
  for (size_t i = 0; i < count; i++)
    messages_send(followers[i], TAG_PART, self->parts[PART_START], self->request.sizes[PART_START],
                  NULL);
  if (count)
    await_sending(self);
}

static bool is_loaded_from(const loaded_system *system, const model_spec *wanted) {
  return system && spec_equals(&system->spec, wanted);
}

static void close_large_systems(worker *self) {
  double kept = 0;
  for (size_t i = 0; i < KEPT_SYSTEMS; i++)
    if (self->systems[i] && (kept += self->systems[i]->memory.claimed) > most_kept_bytes) {
      loaded_system_close(self->systems[i]);
      self->systems[i] = NULL;
    }
}

static const simulator *system_for_request(worker *self, error *err) {
  model_spec wanted = {self->parts[PART_SPEC], self->spec_size};
  size_t at = 0;
  while (at < KEPT_SYSTEMS - 1 && !is_loaded_from(self->systems[at], &wanted))
    at++;
  loaded_system *found = self->systems[at];
  if (!is_loaded_from(found, &wanted)) {
    loaded_system_close(found);
    self->systems[at] = NULL;
    close_large_systems(self);
    found = spec_load(&wanted, err);
  }
  memmove(self->systems + 1, self->systems, at * sizeof(loaded_system *));
  self->systems[0] = found;
  if (found && found->system->state_bytes != self->request.state_bytes) {
    error_set(err, STATUS_FAILED,
              "the state has %zu bytes here and %zu on rank 0; setup must do the same everywhere",
              found->system->state_bytes, self->request.state_bytes);
    return NULL;
  }
  return found ? found->system : NULL;
}

static void answer_request(worker *self) {
  const request_header *request = &self->request;
  error err;
  const simulator *system = system_for_request(self, &err);
  if (!system) {
    let_signal_spread(self);
    reply_failure(self, err.message);
    return;
  }
  size_t sums = request->rows * request->columns;
  size_t size = sizeof(reply_header) + sums * sizeof(double) +
                (request->wants_candidates ? request->rows * system->state_bytes : 0);
  reply_header *reply = allocate(size, 1);
  trial work = {.rule = request->rule,
                .rows = request->rows,
                .columns = request->columns,
                .start = self->parts[PART_START],
                .row_values = request->sizes[PART_ROW_VALUES] ? self->parts[PART_ROW_VALUES] : NULL,
                .row_ids = request->sizes[PART_ROW_IDS] ? self->parts[PART_ROW_IDS] : NULL,
                .lengths = self->parts[PART_LENGTHS],
                .sums = (double *)(reply + 1),
                .sums_stride = request->rows};
  work.candidates = request->wants_candidates ? work.sums + sums : NULL;
  double began = clock_now();
  bool ok = trial_run(&work, system, &err);
  *reply = (reply_header){.seconds = clock_now() - began, .drew = work.drew, .host = self->host};
  let_signal_spread(self);
  if (ok) {
    messages_send(0, TAG_REPLY, reply, size, reply);
  } else {
    reply_failure(self, err.message);
    free(reply);
  }
  messages_flush();
}

exit_status worker_serve(void) {
  worker self = {.dead = messages_find_dead(), .host = world_host()};
  guard_start(during_call, &self);
  envelope waiting;
  while (await(&self, 0, ANY, &waiting) && waiting.tag == TAG_REQUEST) {
    static const reply_header lacking = {REPLY_LACKS_START};
    if (receive_request(&self, &waiting)) {
      pass_start_on(&self);
      answer_request(&self);
    } else {
      messages_send(0, TAG_REPLY, &lacking, sizeof lacking, NULL);
    }
  }
  self.code = quit(&self);
  self.dismissed = true;
  for (size_t i = 0; i < KEPT_SYSTEMS; i++)
    loaded_system_close(self.systems[i]);
  guard_stop();
  for (size_t part = 0; part < PART_COUNT; part++)
    free(self.parts[part]);
  return self.code;
}
