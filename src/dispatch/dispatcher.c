#include "dispatch/dispatcher.h"

#include "base/clock.h"
#include "base/console.h"
#include "dispatch/protocol.h"
#include "model/guard.h"
#include "transport/messages.h"

#include <stdlib.h>
#include <string.h>

void dispatcher_create(dispatcher *self, int ranks) {
  *self = (dispatcher){0};
  workers_create(&self->workers, ranks);
  policy_create(&self->policy, ranks, workers_send, &self->workers);
}

void dispatcher_destroy(dispatcher *self) {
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

static void take_results(const piece *work, const reply_header *reply) {
  trial part = piece_trial(work);
  const double *sums = (const double *)(reply + 1);
  for (size_t column = 0; column < part.columns; column++, sums += part.rows)
    memcpy(part.sums + column * part.sums_stride, sums, part.rows * sizeof *sums);
  if (part.candidates)
    memcpy(part.candidates, sums, part.rows * work->source->system->state_bytes);
  piece_whole(work)->drew |= reply->drew != 0;
}

static bool take_reply(dispatcher *self, int rank, const reply_header *reply,
                       piece_report *report) {
  if (reply->kind == REPLY_LACKS_START) {
    self->workers.each[rank].start = NULL;
    policy_put_back(&self->policy, rank);
    return false;
  }
  self->workers.each[rank].host = reply->host;
  report->piece = *self->policy.ranks[rank].held;
  report->rank = rank;
  report->failed = reply->kind == REPLY_FAILED;
  if (report->failed)
    error_set(&report->error, STATUS_FAILED, "%s", (const char *)(reply + 1));
  else if (report->piece.part.rows)
    take_results(&report->piece, reply);
  report->ends_round = !report->failed && policy_finish(&self->policy, rank, reply->seconds);
  return true;
}

bool dispatcher_collect(dispatcher *self, piece_report *report) {
  if (!self->policy.sent)
    return false;
  if (self->checked_tick != guard_ticks())
    give_up_the_dead(self);
  self->checked_tick = guard_ticks();
  envelope from;
  reply_header *reply = messages_collect(TAG_REPLY, &from);
  bool taken = reply && self->policy.ranks[from.rank].held_count &&
               take_reply(self, from.rank, reply, report);
  free(reply);
  return taken;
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

bool dispatcher_run_own(dispatcher *self, double *now, piece_report *report) {
  /* Reading the clock is a tenth of the cheapest rounds, so most of them go by the estimate. */
  const scheduled_round *next = self->policy.unshared;
  double expected = next ? next->seconds_per_cost * (double)next->cost : 0;
  bool timed = !expected || expected > 20e-6 || next->serial % 7 == 0;
  *now = timed ? clock_now() : *now;
  if (!policy_take_own(&self->policy, *now))
    return false;
  double began = self->policy.sent ? let_requests_leave(*now) : *now;
  uint64_t tick = guard_ticks();
  const piece *own = self->policy.ranks[0].held;
  trial *whole = piece_whole(own), *part = whole, view;
  if (!next)
    *(part = &view) = piece_trial(own);
  report->failed = !trial_run(part, own->source->system, &report->error);
  *now = timed || tick != guard_ticks() ? clock_now() : began + own->cost * next->seconds_per_cost;
  whole->drew |= part->drew;
  report->piece = *own;
  report->rank = 0;
  report->ends_round = !report->failed && policy_finish(&self->policy, 0, *now - began);
  return true;
}

void dispatcher_dismiss(dispatcher *self, exit_status code) {
  if (!self->dismissed && self->workers.ranks > 1)
    workers_dismiss(&self->workers, code);
  self->dismissed = true;
}
