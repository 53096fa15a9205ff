#include "dispatch/dispatcher.h"

#include "base/clock.h"
#include "base/console.h"
#include "dispatch/protocol.h"
#include "model/guard.h"
#include "schedule/grain.h"
#include "transport/messages.h"
#include "transport/world.h"

#include <stdlib.h>
#include <string.h>

void dispatcher_create(dispatcher *self, int ranks) {
  *self = (dispatcher){.host = world_host()};
  workers_create(&self->workers, ranks);
  policy_create(&self->policy, ranks, workers_send, &self->workers);
}

void dispatcher_destroy(dispatcher *self) {
  free(self->reply);
  recorder_destroy(&self->own);
  policy_destroy(&self->policy);
  workers_destroy(&self->workers);
}

static void give_up_the_dead(dispatcher *self) {
  const bool *dead = messages_find_dead();
  for (int rank = 1; rank < self->workers.ranks; rank++)
    if (dead[rank] && !self->policy.ranks[rank].lost) {
      console_note("rank %d has died; the others take over its work", rank);
      policy_lose(&self->policy, rank);
    }
}

static bool take_results(dispatcher *self, int rank, byte_reader body, piece_report *report) {
  trial part = piece_trial(&report->piece);
  results *found = &self->replied;
  if (!results_read(&body, found) ||
      !results_fill(found, &part, report->piece.source->system->state_bytes))
    return FAIL(&report->error, STATUS_FAILED,
                "its reply does not fit the request; every rank must run the same dsml-train");
  if (part.rows)
    piece_whole(&report->piece)->drew |= found->details.drew;
  report->seconds = found->seconds;
  report->details = &found->details;
  report->ends_round =
      policy_finish(&self->policy, rank, found->details.rows, found->seconds, &report->piece);
  return true;
}

/* False if there is nothing to report. */
static bool take_reply(dispatcher *self, envelope from, piece_report *report) {
  const reply_header *reply = self->reply;
  worker_state *sender = &self->workers.each[from.rank];
  sender->host = reply->host;
  report->piece = *self->policy.ranks[from.rank].held;
  report->rank = from.rank;
  report->host = sender->host.text;
  if (reply->kind == REPLY_DONE) {
    report->failed =
        !take_results(self, from.rank,
                      (byte_reader){(const char *)(reply + 1), from.size - sizeof *reply}, report);
    return report->failed || report->piece.part.rows;
  }
  if ((report->failed = reply->kind == REPLY_FAILED))
    error_set(&report->error, STATUS_FAILED, "%s", (const char *)(reply + 1));
  sender->start = NULL;
  do
    policy_put_back(&self->policy, from.rank);
  while (reply->kind != REPLY_LACKS_START && self->policy.ranks[from.rank].held_count);
  return report->failed;
}

bool dispatcher_collect(dispatcher *self, piece_report *report) {
  if (!self->policy.sent)
    return false;
  if (self->checked_tick != guard_ticks())
    give_up_the_dead(self);
  self->checked_tick = guard_ticks();
  envelope from;
  do {
    free(self->reply);
    self->reply = messages_collect(TAG_REPLY, &from);
  } while (self->reply &&
           !(self->policy.ranks[from.rank].held_count && take_reply(self, from, report)));
  return self->reply;
}

void dispatcher_feed(dispatcher *self) {
  if (!self->policy.may_feed)
    return;
  policy_feed(&self->policy, clock_now());
  workers_flush(&self->workers);
}

/* A large request may need its sender's help to arrive. */
static double let_requests_leave(double since) {
  while (!messages_flush() && clock_now() - since < 100e-6)
    messages_pause(since);
  return clock_now();
}

static void run_piece(dispatcher *self, const piece *work, bool is_whole, piece_report *report) {
  trial *whole = piece_whole(work), *part = whole, view;
  if (!is_whole) /* making a view is a twentieth of the cheapest rounds */
    *(part = &view) = piece_trial(work);
  report->failed = !trial_record(part, work->source->system, &self->own, &report->error);
  whole->drew |= self->own.found.drew;
  report->rank = 0;
  report->host = self->host.text;
  report->details = &self->own.found;
}

bool dispatcher_run_own(dispatcher *self, double *now, piece_report *report) {
  /* Reading the clock is a tenth of the cheapest rounds, so most of them go by the estimate. */
  const scheduled_round *next = policy_next_unshared(&self->policy);
  double expected = next ? next->seconds_per_cost * (double)next->cost : 0;
  bool timed = !expected || expected > 20e-6 || next->serial % 7 == 0 || next->timed;
  *now = timed ? clock_now() : *now;
  if (!policy_take_own(&self->policy, *now))
    return false;
  double began = self->policy.sent ? let_requests_leave(*now) : *now;
  uint64_t tick = guard_ticks();
  const piece *own = self->policy.ranks[0].held;
  self->own.wanted = piece_request(own, self->policy.queue.ranks);
  if (self->policy.serves_meanwhile)
    guard_hurry();
  run_piece(self, own, next, report);
  timed |= tick != guard_ticks();
  *now = timed ? clock_now() : *now;
  report->seconds = timed ? *now - began : own->cost * own->source->seconds_per_cost;
  if (report->failed) {
    report->piece = *own;
    return true;
  }
  if (guard_doubts_result(own->source->system->bridge, report->seconds)) {
    policy_put_back(&self->policy, 0);
    return false;
  }
  report->ends_round =
      policy_finish(&self->policy, 0, self->own.found.rows, report->seconds, &report->piece);
  return true;
}

void dispatcher_run_here(dispatcher *self, const piece *work, piece_report *report) {
  double began = clock_now();
  self->own.wanted = (recorder_request){.timed = work->source->timed};
  run_piece(self, work, false, report);
  report->piece = *work;
  report->seconds = clock_now() - began;
}

void dispatcher_halt(dispatcher *self) {
  if (self->policy.sent)
    workers_halt(&self->workers);
}

void dispatcher_dismiss(dispatcher *self, exit_status code) {
  if (!self->dismissed && self->workers.ranks > 1)
    workers_dismiss(&self->workers, code);
  self->dismissed = true;
}
