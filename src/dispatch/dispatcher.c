#include "dispatch/dispatcher.h"

#include "base/clock.h"
#include "base/console.h"
#include "dispatch/bundle.h"
#include "dispatch/protocol.h"
#include "model/fingerprint.h"
#include "model/guard.h"
#include "schedule/grain.h"
#include "transport/messages.h"

#include <stdlib.h>
#include <string.h>

void dispatcher_create(dispatcher *self, int ranks) {
  *self = (dispatcher){0};
  workers_create(&self->workers, ranks);
  policy_create(&self->policy, ranks, workers_send, &self->workers);
}

static void empty_inbox(reply_inbox *self) {
  while (self->count)
    free(self->messages[--self->count]);
  self->taken = 0;
}

void dispatcher_destroy(dispatcher *self) {
  empty_inbox(&self->received);
  free(self->doubts);
  free(self->files);
  recorder_destroy(&self->own);
  policy_destroy(&self->policy);
  workers_destroy(&self->workers);
}

/* How long replies may wait for rank 0's work, or that work for requests to leave: about what a
 * piece's messages cost anyway. */
static const double message_seconds = 100e-6;

static void give_up(dispatcher *self, int rank, const char *what) {
  console_note("%s %s; the others take over its work", workers_name(&self->workers, rank).text,
               what);
  policy_lose(&self->policy, rank);
}

/* Either the worker or its relay is at fault. Its next piece will show which. */
static void take_back_relayed(dispatcher *self, int rank, const bool *dead) {
  const double part_of_limit = 0.25; /* two heartbeats */
  worker_state *worker = &self->workers.each[rank];
  const rank_state *state = &self->policy.ranks[rank];
  if (!worker->relay || !state->held_count ||
      (!dead[worker->relay] &&
       state->silence < part_of_limit * silence_limit(state->held->source->system)))
    return;
  worker->is_in_doubt = true;
  workers_forget(&self->workers, rank);
  policy_put_back(&self->policy, rank);
}

static void give_up_the_missing(dispatcher *self) {
  /* Time in which this rank was busy or suspended does not count as a worker's silence. */
  const double longest_gap = 5 * GUARD_TICK, now = clock_now();
  double listened = fmin(now - self->checked_at, longest_gap);
  self->checked_at = now;
  const bool *dead = messages_find_dead();
  for (int rank = 1; rank < self->workers.ranks; rank++)
    if (dead[rank] && !self->policy.ranks[rank].lost)
      give_up(self, rank, "has died");
    else
      take_back_relayed(self, rank, dead);
  for (int rank = policy_find_silent(&self->policy, listened); rank;
       rank = policy_find_silent(&self->policy, 0)) {
    self->workers.each[rank].is_silent = true;
    give_up(self, rank, "has gone silent");
  }
}

/* Its work has gone to others, so its results are dropped. Once it has answered all that it was
 * sent, it starts afresh. */
static void hear_from_lost(dispatcher *self, int rank, const reply_header *reply) {
  worker_state *sender = &self->workers.each[rank];
  bool is_last = reply->kind >= REPLY_FAILED;
  if (!sender->is_silent || reply->kind == REPLY_ALIVE ||
      (!is_last && reply->number != sender->last_number))
    return;
  sender->is_silent = false;
  if (is_last)
    return;
  console_note("%s answers again, and is given work", workers_name(&self->workers, rank).text);
  workers_forget(&self->workers, rank);
  policy_regain(&self->policy, rank);
}

static void gather_files(dispatcher *self, const char *text) {
  for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
    size_t size = (size_t)(end + 1 - text);
    if (self->files && memmem(self->files, self->files_size, text, size))
      continue;
    text_append(&self->files, "%.*s", (int)size, text);
    self->files_size += size;
  }
}

/* Each difference is reported for the first rank that has it. */
static bool check_fingerprint(dispatcher *self, const char *theirs, piece_report *report) {
  const scheduled_round *source = report->piece.source;
  char *doubts = NULL, *rest;
  gather_files(self, theirs + strlen(theirs) + 1);
  bool ok = fingerprint_compare(source->fingerprint, theirs, workers_name(&self->workers, 0).text,
                                &doubts, &report->error);
  rest = doubts;
  for (const char *line; ok && (line = strsep(&rest, "\n")) && *line;)
    if (!self->doubts || !strstr(self->doubts, line)) {
      text_append(&self->doubts, "%s\n", line);
      char *text = text_format("%s: %s", workers_name(&self->workers, report->rank).text, line);
      self->doubt(source->owner, text);
      free(text);
    }
  free(doubts);
  return ok;
}

static bool take_loan(dispatcher *self, int rank, byte_reader body, piece_report *report) {
  const loan_result *result = bytes_take(&body, 1, sizeof *result);
  if (!result)
    return FAIL(&report->error, STATUS_FAILED, OTHER_PROTOCOL);
  report->loan = *result;
  report->state = body;
  policy_end_loan(&self->policy, rank, result->seconds, result->cost);
  return true;
}

static bool take_results(dispatcher *self, int rank, byte_reader body, piece_report *report) {
  trial part = piece_trial(&report->piece);
  results *found = &self->replied;
  if (!results_read(&body, found) ||
      !results_fill(found, &part, report->piece.source->system->state_bytes))
    return FAIL(&report->error, STATUS_FAILED, OTHER_PROTOCOL);
  if (part.rows)
    piece_whole(&report->piece)->drew |= found->details.drew;
  report->seconds = found->seconds;
  report->details = &found->details;
  report->ends_round =
      policy_finish(&self->policy, rank, found->details.rows, found->seconds, &report->piece);
  return true;
}

/* A sender's state has left the cache since it was sent its piece. */
static inline __attribute__((always_inline)) void foresee_sender(const dispatcher *self, int rank) {
  policy_foresee(&self->policy, rank);
  foresee(&self->workers.each[rank], sizeof(worker_state));
}

/* False if there is nothing to report. */
static bool take_reply(dispatcher *self, int rank, byte_reader body, piece_report *report) {
  const reply_header *reply = bytes_take(&body, 1, sizeof *reply);
  bool fits = reply && reply->mark == protocol_mark();
  worker_state *sender = &self->workers.each[rank];
  const rank_state *state = &self->policy.ranks[rank];
  policy_hear(&self->policy, rank);
  if (fits && reply->kind == REPLY_BUNDLE) {
    self->received.bundled = body;
    for (byte_reader each; bundle_next(&body, &rank, &each);)
      foresee_sender(self, rank);
    return false;
  }
  if (fits)
    workers_meet(&self->workers, rank, &reply->host);
  if (fits && state->lost)
    hear_from_lost(self, rank, reply);
  if (!state->held_count ||
      (fits && reply->kind < REPLY_FAILED && reply->number != state->held->number))
    return false;
  /* After a heartbeat, the reply too comes straight. */
  sender->relay = sender->is_in_doubt = false;
  if (fits && reply->kind == REPLY_ALIVE)
    return false;
  report->piece = *state->held;
  report->rank = rank;
  report->host = sender->host.text;
  if (fits && reply->kind == REPLY_DONE) {
    const char *fingerprint = bytes_take(&body, reply->fingerprint_size, 1);
    report->failed = (reply->fingerprint_size && !check_fingerprint(self, fingerprint, report)) ||
                     !(report->piece.is_loan ? take_loan : take_results)(self, rank, body, report);
    if (!report->failed)
      return report->piece.part.rows || report->piece.is_loan;
  } else if ((report->failed = !fits || reply->kind == REPLY_FAILED)) {
    error_set(&report->error, STATUS_FAILED, "%s", fits ? body.next : OTHER_PROTOCOL);
  }
  workers_forget(&self->workers, rank);
  do
    policy_put_back(&self->policy, rank);
  while (state->held_count && (report->failed || reply->kind == REPLY_HALTED));
  return report->failed;
}

static void fill_inbox(dispatcher *self) {
  const size_t most_bytes = 1 << 20;
  reply_inbox *box = &self->received;
  empty_inbox(box);
  for (size_t bytes = 0;
       box->count < MOST_RECEIVED && bytes < most_bytes &&
       (box->messages[box->count] = messages_collect(TAG_REPLY, &box->labels[box->count]));)
    bytes += box->labels[box->count++].size;
  for (size_t i = 0; i < box->count; i++) {
    foresee(box->messages[i], smaller(box->labels[i].size, LARGEST_INLINE_PART));
    foresee_sender(self, box->labels[i].rank);
  }
  for (int depth = 0; depth < TRIAL_DEPTHS; depth++)
    for (size_t i = 0; i < box->count; i++) {
      const rank_state *sender = &self->policy.ranks[box->labels[i].rank];
      if (sender->held_count && sender->held->source->has_no_barrier)
        trial_foresee(piece_whole(sender->held), depth);
    }
}

static bool next_reply(dispatcher *self, int *rank, byte_reader *reply) {
  reply_inbox *box = &self->received;
  if (bundle_next(&box->bundled, rank, reply))
    return true;
  if (box->taken == box->count)
    fill_inbox(self);
  if (!box->count)
    return false;
  *rank = box->labels[box->taken].rank;
  *reply = (byte_reader){box->messages[box->taken], box->labels[box->taken].size};
  box->taken++;
  return true;
}

bool dispatcher_collect(dispatcher *self, piece_report *report) {
  if (!self->policy.sent && !self->policy.usage.lost_ranks)
    return false;
  bool ticked = self->checked_tick != guard_ticks();
  /* Looking for replies takes as long as a cheap round, so it is put off if only loans are out. */
  bool can_wait = self->policy.sent == self->policy.loans && self->is_working &&
                  self->unheard_seconds < message_seconds;
  if (!ticked && (!self->policy.sent || can_wait))
    return false;
  self->unheard_seconds = 0;
  int rank;
  for (byte_reader reply; next_reply(self, &rank, &reply);)
    if (take_reply(self, rank, reply, report))
      return true;
  /* A worker is not taken for silent while a message of its may be waiting. */
  if (ticked) {
    self->checked_tick = guard_ticks();
    give_up_the_missing(self);
  }
  return false;
}

void dispatcher_feed(dispatcher *self) {
  if (!self->policy.may_feed)
    return;
  policy_feed(&self->policy, clock_now());
  workers_flush(&self->workers);
}

/* MPI moves a large message only while its sender is in MPI. Returns the time. */
static double let_requests_leave(double since) {
  while (!messages_flush() && clock_now() - since < message_seconds)
    messages_pause(since);
  return clock_now();
}

static void run_piece(dispatcher *self, const piece *work, bool is_whole, piece_report *report) {
  trial *whole = piece_whole(work), *part = whole, view;
  if (!is_whole) /* making a view is a twentieth of the cheapest rounds */
    *(part = &view) = piece_trial(work);
  report->failed = !trial_record(part, work->source->system, &self->own, &report->error);
  whole->drew |= self->own.found.drew;
  if (work->source->system->bridge) {
    const char *news = fingerprint_heard() + self->own_heard;
    gather_files(self, news);
    self->own_heard += strlen(news);
  }
  report->rank = 0;
  report->host = self->workers.each->host.text;
  report->details = &self->own.found;
}

bool dispatcher_run_own(dispatcher *self, double *now, piece_report *report) {
  /* Reading the clock costs a tenth of the cheapest rounds, so only one in a few is timed: an odd
   * number, since rounds of two kinds may alternate. */
  const double always_timed_seconds = 20e-6;
  const uint64_t timed_one_in = 7;
  const scheduled_round *next = policy_next_unshared(&self->policy);
  double expected = next ? next->seconds_per_cost * (double)next->cost : 0;
  bool timed = !next || !expected || expected > always_timed_seconds ||
               next->serial % timed_one_in == 0 || next->timed;
  *now = timed ? clock_now() : *now;
  if (!(self->is_working = policy_take_own(&self->policy, *now)))
    return false;
  double began = self->policy.sent > self->policy.loans ? let_requests_leave(*now) : *now;
  uint64_t tick = guard_ticks();
  const piece *own = self->policy.ranks[0].held;
  self->own.wanted = piece_request(own, self->policy.queue.ranks);
  if (self->policy.serves_meanwhile)
    guard_hurry();
  run_piece(self, own, next, report);
  timed |= tick != guard_ticks();
  *now = timed ? clock_now() : *now;
  report->seconds = timed ? *now - began : own->cost * own->source->seconds_per_cost;
  self->unheard_seconds += report->seconds;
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
