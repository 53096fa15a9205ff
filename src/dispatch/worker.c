#include "dispatch/worker.h"

#include "base/clock.h"
#include "base/console.h"
#include "dispatch/binding.h"
#include "dispatch/bundle.h"
#include "dispatch/loan.h"
#include "dispatch/protocol.h"
#include "model/fingerprint.h"
#include "model/guard.h"
#include "model/load.h"
#include "model/opaque.h"
#include "model/results.h"
#include "systems/spec.h"
#include "transport/messages.h"
#include "transport/world.h"

#include <stdlib.h>
#include <string.h>

/* A sweep may bring many systems; those used last are kept, while they are small. */
enum { KEPT_SYSTEMS = 16 };
static const double most_kept_bytes = 100e6;

typedef struct {
  request_header request;
  int asked_by;        /* rank 0, or a relay */
  bool is_direct;      /* whether the reply goes to rank 0 in any case */
  int rank, followers; /* once it has been a relay; the latter are those whose replies are due */
  void *parts[PART_COUNT];
  uint64_t cloud_name; /* of the start that it holds, or 0 */
  size_t spec_size, files_told;
  loaded_system *systems[KEPT_SYSTEMS]; /* the current one first */
  const bool *dead;
  uint64_t checked_tick;
  short_text host;
  double last_word; /* when rank 0 was last given a sign of life */
  recorder record;
  error binding_failure;
  bool is_unbound, has_awaited_halt, halted, dismissed;
  exit_status code; /* once dismissed */
} worker;

static bool coordinator_died(worker *self) {
  if (self->checked_tick != guard_ticks())
    messages_find_dead();
  self->checked_tick = guard_ticks();
  return self->dead[0];
}

/* `fingerprint` may be NULL. */
static byte_writer begin_reply(worker *self, reply_kind kind, const char *fingerprint) {
  const char *own = fingerprint ? fingerprint : "",
             *news = kind == REPLY_DONE ? fingerprint_heard() + self->files_told : "";
  size_t size = *own || *news ? strlen(own) + strlen(news) + 2 : 0;
  byte_writer reply = {0};
  bytes_append(&reply,
               &(reply_header){protocol_mark(), self->request.number, kind, size, self->host},
               sizeof(reply_header));
  if (size)
    stpcpy(stpcpy(bytes_extend(&reply, size), own) + 1, news);
  self->files_told += strlen(news);
  return reply;
}

/* Takes over this worker's `own` reply, which may be empty. Otherwise the followers' are about due,
 * and are waited for briefly. */
static void pass_replies_on(worker *self, byte_writer own) {
  const double patience = own.size ? 200e-6 : 0, since = clock_now();
  byte_writer bundle = begin_reply(self, REPLY_BUNDLE, NULL);
  if (own.size)
    memcpy(bundle_extend(&bundle, self->rank, own.size), own.data, own.size);
  free(own.data);
  for (envelope from;;) {
    void *reply = messages_collect(TAG_REPLY, &from);
    if (reply) {
      memcpy(bundle_extend(&bundle, from.rank, from.size), reply, from.size);
      self->followers -= self->followers > 0;
      free(reply);
    } else if (self->followers && clock_now() - since < patience) {
      messages_pause(since);
    } else {
      break;
    }
  }
  if (bundle.size > sizeof(reply_header))
    messages_send(0, TAG_REPLY, bundle.data, bundle.size, bundle.data);
  else
    free(bundle.data);
  messages_flush();
}

static void send_reply(worker *self, byte_writer reply) {
  const reply_header *header = (const reply_header *)reply.data;
  self->is_direct |=
      header->kind != REPLY_DONE || header->fingerprint_size || reply.size > LARGEST_RELAYED;
  if (!self->is_direct && self->followers)
    pass_replies_on(self, reply);
  else
    messages_send(self->is_direct ? 0 : self->asked_by, TAG_REPLY, reply.data, reply.size,
                  reply.data);
  messages_flush();
  self->last_word = clock_now();
}

static void beat(worker *self) {
  const double beats_per_limit = 8; /* so that a few may be late */
  if (clock_now() - self->last_word > self->request.silence_limit / beats_per_limit)
    send_reply(self, begin_reply(self, REPLY_ALIVE, NULL));
}

/* Whether to go on waiting for another worker, who may be frozen or cut off. */
static bool bears_with_worker(worker *self, double since) {
  beat(self);
  return clock_now() - since < self->request.silence_limit / 2;
}

/* False if rank 0 has died, or another worker keeps this one waiting. */
static bool await(worker *self, int rank, int tag, envelope *waiting) {
  for (double since = clock_now(); !messages_peek(rank, tag, waiting); messages_pause(since)) {
    messages_flush();
    if (coordinator_died(self) ||
        (rank > 0 && (self->dead[rank] || !bears_with_worker(self, since))))
      return false;
  }
  return true;
}

/* The next message that is not one to pass on. */
static bool await_any(worker *self, envelope *waiting) {
  while (await(self, ANY, ANY, waiting)) {
    if (waiting->tag != TAG_REPLY)
      return true;
    pass_replies_on(self, (byte_writer){0});
  }
  return false;
}

/* Discards what comes before the notice to quit, so that no message is left in flight. */
static exit_status quit(worker *self) {
  const double patience = 10; /* seconds, for the last messages to leave */
  quit_notice notice = {STATUS_FAILED, WORLD_LACKS_RANKS};
  void *message = NULL;
  envelope waiting = {0};
  while (waiting.tag != TAG_QUIT && await_any(self, &waiting)) {
    messages_receive(&waiting, &message);
    if (waiting.tag == TAG_REQUEST && waiting.rank) /* which the halt has overtaken */
      send_reply(self, begin_reply(self, REPLY_HALTED, NULL));
  }
  if (message && waiting.tag == TAG_QUIT)
    memcpy(&notice, message, sizeof notice);
  free(message);
  messages_send(0, TAG_GONE, NULL, 0, NULL);
  for (double since = clock_now();
       !messages_flush() && !coordinator_died(self) && clock_now() - since < patience;)
    messages_pause(since);
  world_mark((world_state)notice.world);
  /* A launcher kills the other ranks when one exits with 75, which is no failure. */
  return notice.status == STATUS_STOPPED ? STATUS_OK : (exit_status)notice.status;
}

static bool is_halted(worker *self) {
  envelope waiting;
  return self->halted = self->halted || messages_peek(0, TAG_HALT, &waiting) ||
                        messages_peek(0, TAG_QUIT, &waiting) || coordinator_died(self);
}

/* Whether to drop a result that a stop signal may have spoilt. The first time, this waits for rank
 * 0 to halt the run. If it does not, the signal was for this rank alone and is ignored. */
static bool may_be_spoilt(worker *self, const simulator *system, double seconds) {
  const double patience = 2; /* seconds; rank 0 looks for a signal at each tick */
  if (!guard_doubts_result(system && system->bridge, seconds))
    return false;
  for (double since = clock_now();
       !self->has_awaited_halt && !is_halted(self) && clock_now() - since < patience;)
    messages_pause(since);
  self->has_awaited_halt = true;
  return is_halted(self);
}

/* `message` is NULL unless the piece has failed. */
static void reply_last(worker *self, const char *message) {
  byte_writer reply =
      begin_reply(self, message && !self->halted ? REPLY_FAILED : REPLY_HALTED, NULL);
  bytes_append(&reply, message, message ? strlen(message) + 1 : 0);
  send_reply(self, reply);
}

static void during_call(void *context, const call_state *call) {
  worker *self = context;
  if (self->dismissed ? guard_stop_signal() : is_halted(self))
    guard_cancel();
  if (!self->dismissed && !call->lost) {
    beat(self);
    pass_replies_on(self, (byte_writer){0});
  }
  messages_flush();
  if (!call->lost)
    return;
  if (self->dismissed) {
    if (call->fault)
      console_note("in teardown: the system %s", call->fault);
    world_exit(call->fault ? STATUS_FAILED : self->code);
  }
  reply_last(self, call->fault ? text_format("the system %s", call->fault) : NULL);
  world_exit(quit(self));
}

/* False if a part did not come. */
static bool receive_parts(worker *self, const char *next) {
  bool whole = true;
  for (size_t part = 0; part < PART_COUNT; part++) {
    size_t size = self->request.sizes[part];
    envelope apart;
    if (size > LARGEST_INLINE_PART) {
      whole &= await(self, self->asked_by, TAG_PART, &apart) &&
               messages_receive(&apart, &self->parts[part]);
    } else if (size) {
      self->parts[part] = memcpy(reallocate(self->parts[part], size, 1), next, size);
      next += size;
    }
  }
  if (self->request.sizes[PART_SPEC])
    self->spec_size = self->request.sizes[PART_SPEC];
  return whole;
}

/* Returns whether the start is now the request's. `has_parts` if all of those came. */
static bool follow_cloud(worker *self, bool has_parts) {
  const request_header *request = &self->request;
  const cloud_move *move = request->sizes[PART_MOVE] ? self->parts[PART_MOVE] : NULL;
  if (!has_parts || request->sizes[PART_START])
    self->cloud_name = has_parts ? request->cloud_name : 0;
  if (move && self->cloud_name && self->cloud_name == move->name_before) {
    cloud_move_apply(move, self->parts[PART_START]);
    self->cloud_name = move->name;
  }
  return has_parts && (!request->cloud_name || request->cloud_name == self->cloud_name);
}

/* Returns the last request, which is this worker's own. */
static byte_reader pass_requests_on(worker *self, byte_reader bundle) {
  byte_reader request = {0};
  for (; bundle_next(&bundle, &self->rank, &request) && bundle.left; self->followers++) {
    void *copy = memcpy(reallocate(NULL, request.left, 1), request.next, request.left);
    messages_send(self->rank, TAG_REQUEST, copy, request.left, copy);
  }
  return request;
}

/* MPI moves a message only while its sender is in MPI, so this waits for the requests too. */
static void pass_start_on(worker *self, byte_reader bundle) {
  size_t size = self->request.sizes[PART_START];
  byte_reader request;
  for (int rank;
       size > LARGEST_INLINE_PART && bundle_next(&bundle, &rank, &request) && bundle.left;)
    messages_send(rank, TAG_PART, self->parts[PART_START], size, NULL);
  for (double since = clock_now(); !messages_flush(); messages_pause(since))
    if (coordinator_died(self) || !bears_with_worker(self, since)) {
      /* The old copy is left to the messages that have not gone, which may still read it. */
      if (size > LARGEST_INLINE_PART)
        self->parts[PART_START] = memcpy(allocate(size, 1), self->parts[PART_START], size);
      return;
    }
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
  if (found && !found->fingerprint &&
      !(found->fingerprint = simulator_fingerprint(found->system, &found->options, err)))
    return NULL;
  if (found && found->system->state_bytes != self->request.state_bytes) {
    error_set(err, STATUS_FAILED,
              "the state has %zu bytes here and %zu on rank 0; setup must do the same everywhere",
              found->system->state_bytes, self->request.state_bytes);
    return NULL;
  }
  return found ? found->system : NULL;
}

static trial requested_trial(const worker *self, const simulator *system) {
  const request_header *request = &self->request;
  return (trial){
      .rule = request->rule,
      .rows = request->rows,
      .columns = request->columns,
      .start = self->parts[PART_START],
      .row_values = request->sizes[PART_ROW_VALUES] ? self->parts[PART_ROW_VALUES] : NULL,
      .row_ids = request->sizes[PART_ROW_IDS] ? self->parts[PART_ROW_IDS] : NULL,
      .lengths = self->parts[PART_LENGTHS],
      .sums = allocate(request->rows * request->columns, sizeof(double)),
      .sums_stride = request->rows,
      .candidates =
          request->wants_candidates ? allocate(request->rows, system->state_bytes) : NULL};
}

/* False if that was the last answer. */
static bool answer_request(worker *self) {
  error err;
  const simulator *system = system_for_request(self, &err);
  trial work = system ? requested_trial(self, system) : (trial){0};
  self->record.wanted = self->request.wanted;
  double began = clock_now();
  bool ok = system && trial_record(&work, system, &self->record, &err);
  double seconds = clock_now() - began;
  bool spoilt = may_be_spoilt(self, ok ? system : NULL, seconds);
  if (ok && !spoilt) {
    byte_writer reply = begin_reply(
        self, REPLY_DONE, self->request.sizes[PART_SPEC] ? self->systems[0]->fingerprint : NULL);
    results_write(&reply, &work, system->state_bytes, &self->record.found, seconds);
    send_reply(self, reply);
  } else {
    reply_last(self, ok ? NULL : err.message);
  }
  free(work.sums);
  free(work.candidates);
  return ok && !spoilt;
}

/* False if that was the last answer. */
static bool serve_request(worker *self, const char *parts, byte_reader bundle) {
  if (!follow_cloud(self, receive_parts(self, parts))) {
    send_reply(self, begin_reply(self, REPLY_LACKS_START, NULL));
    return true;
  }
  if (bundle.next)
    pass_start_on(self, bundle);
  if (!self->halted)
    return answer_request(self);
  reply_last(self, NULL);
  return false;
}

static bool interrupts_loan(void *context, const simulator *system) {
  worker *self = context;
  if (self->checked_tick != guard_ticks() && !is_halted(self))
    beat(self);
  return self->halted || may_be_spoilt(self, system, 0);
}

static void serve_loan(worker *self, byte_reader loan) {
  char *fingerprint;
  byte_writer result = {0};
  loan_run(loan, interrupts_loan, self, &result, &fingerprint);
  byte_writer reply = begin_reply(self, REPLY_DONE, fingerprint);
  bytes_append(&reply, result.data, result.size);
  send_reply(self, reply);
  free(result.data);
  free(fingerprint);
}

/* False if that was the last answer. */
static bool serve_work(worker *self, const envelope *from, byte_reader message) {
  byte_reader bundle = from->tag == TAG_BUNDLE ? message : (byte_reader){0};
  self->followers = 0;
  if (bundle.next)
    message = pass_requests_on(self, bundle);
  const request_header *header = bytes_take(&message, 1, sizeof *header);
  bool fits = header && header->mark == protocol_mark();
  if (fits && header->number < self->request.number) /* its relay has held it up */
    return true;
  self->request = fits ? *header : (request_header){0};
  self->asked_by = from->rank;
  self->is_direct = !self->request.replies_to_relay;
  self->last_word = clock_now();
  if (!fits || self->is_unbound) {
    reply_last(self, fits ? self->binding_failure.message : OTHER_PROTOCOL);
    return false;
  }
  if (from->tag != TAG_LOAN)
    return serve_request(self, message.next, bundle);
  serve_loan(self, message);
  return true;
}

/* False once there is nothing more to answer. */
static bool serve(worker *self, const envelope *waiting) {
  if (waiting->tag == TAG_HALT || waiting->tag == TAG_QUIT)
    return false;
  void *message = NULL;
  bool goes_on = messages_receive(waiting, &message);
  if (waiting->rank && (!goes_on || waiting->tag == TAG_PART)) { /* its relay is dead, or late */
    free(message);
    return true;
  }
  if (goes_on && waiting->tag == TAG_SURVEY) {
    offer_notice *notice = allocate(1, sizeof *notice);
    *notice = (offer_notice){protocol_mark(), self->host};
    binding_offer(&notice->offer);
    messages_send(0, TAG_OFFER, notice, sizeof *notice, notice);
  } else if (goes_on && waiting->tag == TAG_SHARE) {
    const share_notice *notice = message;
    self->is_unbound = !binding_take(&notice->share, notice->needs, &self->binding_failure);
  } else if (goes_on) {
    goes_on = serve_work(self, waiting, (byte_reader){message, waiting->size});
  }
  free(message);
  return goes_on;
}

exit_status worker_serve(void) {
  worker self = {.dead = messages_find_dead(), .host = world_host()};
  guard_start(during_call, &self);
  opaque_sync_stores();
  /* Rank 0 learns the host at once, to name it if this rank is never heard from again. */
  send_reply(&self, begin_reply(&self, REPLY_ALIVE, NULL));
  envelope waiting;
  while (await_any(&self, &waiting) && serve(&self, &waiting)) {
  }
  self.code = quit(&self);
  self.dismissed = true;
  for (size_t i = 0; i < KEPT_SYSTEMS; i++)
    loaded_system_close(self.systems[i]);
  guard_stop();
  recorder_destroy(&self.record);
  for (size_t part = 0; part < PART_COUNT; part++)
    free(self.parts[part]);
  return self.code;
}
