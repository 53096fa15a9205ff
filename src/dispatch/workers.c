#include "dispatch/workers.h"

#include "base/clock.h"
#include "base/console.h"
#include "dispatch/protocol.h"
#include "model/guard.h"
#include "schedule/grain.h"
#include "schedule/policy.h"
#include "transport/messages.h"
#include "transport/world.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void workers_create(workers *self, int ranks) {
  *self = (workers){ranks, allocate((size_t)ranks, sizeof(worker_state)),
                    allocate((size_t)ranks, sizeof(int))};
  self->each->host = world_host();
}

void workers_destroy(workers *self) {
  for (int rank = 1; rank < self->ranks; rank++)
    free(self->each[rank].spec.bytes);
  free(self->each);
  free(self->deferred);
}

/* The sizes to send: 0 for what the worker has. */
static size_t spec_news(worker_state *to, const model_spec *wanted) {
  if (spec_equals(&to->spec, wanted))
    return 0;
  to->spec.bytes = memcpy(reallocate(to->spec.bytes, wanted->size, 1), wanted->bytes, wanted->size);
  return to->spec.size = wanted->size;
}

static size_t start_news(const worker_state *to, const scheduled_round *work, const trial *part) {
  bool has_it = to->start_serial == work->serial && to->start == part->start;
  bool needs_it = part->rows && part->rule.row_field != ROW_WHOLE_STATE;
  return needs_it && !has_it ? work->system->state_bytes : 0;
}

static void send_request(workers *self, int rank, const piece *work, int start_from,
                         const int *followers, size_t count) {
  worker_state *to = &self->each[rank];
  const scheduled_round *source = work->source;
  trial part = piece_trial(work);
  const void *parts[PART_COUNT] = {source->spec.bytes, part.start,      part.lengths,
                                   part.row_ids,       part.row_values, followers};
  request_header header = {
      .mark = protocol_mark(),
      .number = to->last_number = work->number,
      .rule = part.rule,
      .rows = part.rows,
      .columns = part.columns,
      .sizes = {spec_news(to, &source->spec), start_news(to, source, &part),
                part.columns * sizeof(int64_t), part.row_ids ? part.rows * sizeof(int64_t) : 0,
                part.rows * trial_row_bytes(&part, source->system), count * sizeof *followers},
      .wanted = piece_request(work, (size_t)self->ranks),
      .state_bytes = source->system->state_bytes,
      .silence_limit = silence_limit(source->system),
      .relay_tag = TAG_FIRST_RELAY + self->relays,
      .wants_candidates = part.candidates != NULL,
      .start_from = start_from};
  if (header.sizes[PART_START]) {
    to->start_serial = source->serial;
    to->start = part.start;
  }

  size_t size = sizeof header;
  for (size_t i = 0; i < PART_COUNT; i++)
    size += header.sizes[i] <= LARGEST_INLINE_PART ? header.sizes[i] : 0;
  char *message = allocate(size, 1), *next = mempcpy(message, &header, sizeof header);
  for (size_t i = 0; i < PART_COUNT; i++)
    if (parts[i] && header.sizes[i] <= LARGEST_INLINE_PART)
      next = mempcpy(next, parts[i], header.sizes[i]);
  messages_send(rank, TAG_REQUEST, message, size, message);
  for (size_t i = 0; i < PART_COUNT; i++)
    if (header.sizes[i] > LARGEST_INLINE_PART && (i != PART_START || !start_from))
      messages_send(rank, TAG_PART, parts[i], header.sizes[i], NULL);
}

static void send_loan(workers *self, int rank, const piece *work) {
  request_header header = {.mark = protocol_mark(),
                           .number = self->each[rank].last_number = work->number,
                           .silence_limit = silence_limit(work->source->system)};
  byte_writer message = {0};
  bytes_append(&message, &header, sizeof header);
  self->write_loan(work->source->owner, &message);
  messages_send(rank, TAG_LOAN, message.data, message.size, message.data);
}

void workers_send(void *context, int rank, const piece *work, bool in_bulk) {
  workers *self = context;
  trial part = piece_trial(work);
  if (work->is_loan) {
    send_loan(self, rank, work);
  } else if (in_bulk && start_news(&self->each[rank], work->source, &part) > LARGEST_INLINE_PART) {
    self->each[rank].deferred = *work;
    self->deferred[self->deferred_count++] = rank;
  } else {
    send_request(self, rank, work, 0, NULL, 0);
  }
}

static bool share_node_and_start(const worker_state *a, const worker_state *b) {
  return strcmp(a->host.text, b->host.text) == 0 &&
         piece_whole(&a->deferred) == piece_whole(&b->deferred);
}

void workers_flush(workers *self) {
  int followers[LARGEST_INLINE_PART / sizeof(int)];
  while (self->deferred_count) {
    /* The last has the shortest piece, so it can best afford to pass the start on. */
    int leader = self->deferred[--self->deferred_count];
    size_t count = 0, others = 0;
    for (size_t i = 0; i < self->deferred_count; i++) {
      int rank = self->deferred[i];
      if (count < COUNT_OF(followers) &&
          share_node_and_start(&self->each[rank], &self->each[leader]))
        followers[count++] = rank;
      else
        self->deferred[others++] = rank;
    }
    self->deferred_count = others;
    self->relays = (self->relays + 1) % (TAG_LAST_RELAY - TAG_FIRST_RELAY);
    send_request(self, leader, &self->each[leader].deferred, 0, followers, count);
    for (size_t i = 0; i < count; i++)
      send_request(self, followers[i], &self->each[followers[i]].deferred, leader, NULL, 0);
  }
}

short_text workers_name(const workers *self, int rank) {
  const char *host = self->each[rank].host.text;
  short_text name;
  snprintf(name.text, sizeof name.text, "rank %d on %.48s", rank, *host ? host : "an unknown host");
  return name;
}

void workers_halt(const workers *self) {
  for (int rank = 1; rank < self->ranks; rank++)
    messages_send(rank, TAG_HALT, NULL, 0, NULL);
  messages_flush();
}

/* Discards replies, so that no message is left in flight. Returns a rank to wait for, or 0. */
static int find_remaining(const workers *self, bool *gone) {
  envelope from;
  void *unused = messages_collect(TAG_REPLY, &from);
  while (messages_peek(ANY, TAG_GONE, &from))
    gone[from.rank] = messages_receive(&from, &unused);
  free(unused);
  const bool *dead = messages_find_dead();
  for (int rank = 1; rank < self->ranks; rank++)
    if (dead[rank])
      world_mark(WORLD_LACKS_RANKS);
    else if (!gone[rank] && !self->each[rank].is_silent)
      return rank;
  return 0;
}

static world_state state_of_world(const workers *self, const bool *dead) {
  world_state state = WORLD_WHOLE;
  for (int rank = 1; rank < self->ranks && state != WORLD_STUCK; rank++)
    state = dead[rank] ? WORLD_LACKS_RANKS : self->each[rank].is_silent ? WORLD_STUCK : state;
  return state;
}

void workers_dismiss(const workers *self, exit_status code) {
  /* In seconds. TERM is also how a launcher tells of a dead worker, who will never answer. */
  const double after_term = 5, usual = 20, per_rank = 1.0 / 16;
  const double patience =
      guard_stop_signal() == SIGTERM ? after_term : usual + per_rank * self->ranks;
  const bool *dead = messages_find_dead();
  static quit_notice notice;
  notice = (quit_notice){code, state_of_world(self, dead)};
  world_mark((world_state)notice.world);
  for (int rank = 1; rank < self->ranks; rank++)
    if (!dead[rank])
      messages_send(rank, TAG_QUIT, &notice, sizeof notice, NULL);
  bool *gone = allocate((size_t)self->ranks, sizeof *gone);
  envelope waiting;
  int silent;
  for (double since = clock_now();
       (silent = find_remaining(self, gone)) ||
       (notice.world != WORLD_STUCK &&
        (messages_are_arriving() || messages_peek(ANY, TAG_REPLY, &waiting)));
       messages_pause(since))
    if (clock_now() - since > patience) {
      console_note("%s does not answer, and may have died", workers_name(self, silent).text);
      world_mark(WORLD_STUCK);
      break;
    }
  free(gone);
  messages_flush();
}
