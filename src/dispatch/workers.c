#include "dispatch/workers.h"

#include "base/clock.h"
#include "base/console.h"
#include "dispatch/bundle.h"
#include "dispatch/protocol.h"
#include "model/guard.h"
#include "schedule/grain.h"
#include "transport/messages.h"
#include "transport/world.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void workers_create(workers *self, int ranks) {
  *self =
      (workers){ranks, allocate((size_t)ranks, sizeof(worker_state)),
                allocate((size_t)ranks, sizeof(open_bundle)), allocate((size_t)ranks, sizeof(int))};
  self->each->host = world_host();
}

void workers_destroy(workers *self) {
  free(self->each);
  free(self->bundles);
  free(self->opened);
}

void workers_meet(workers *self, int rank, const short_text *host) {
  worker_state *met = &self->each[rank];
  if (met->node)
    return;
  met->host = *host;
  met->node = rank;
  for (int other = 1; other < self->ranks && met->node == rank; other++)
    if (self->each[other].node == other && strcmp(self->each[other].host.text, host->text) == 0)
      met->node = other;
}

void workers_forget(workers *self, int rank) {
  self->each[rank].start = NULL;
  self->each[rank].cloud_name = 0;
  self->each[rank].spec_digest = 0;
}

/* The sizes to send: 0 for what the worker has. */
static size_t spec_news(worker_state *to, scheduled_round *work) {
  if (!work->spec_digest)
    work->spec_digest = bytes_digest(work->spec.size, work->spec.bytes, work->spec.size) | 1;
  bool has_it = to->spec_digest == work->spec_digest;
  to->spec_digest = work->spec_digest;
  return has_it ? 0 : work->spec.size;
}

static size_t move_news(const worker_state *to, const trial *part) {
  bool is_behind = part->move && to->cloud_name && to->cloud_name == part->move->name_before;
  return is_behind ? cloud_move_bytes(part->move) : 0;
}

static size_t start_news(const worker_state *to, const scheduled_round *work, const trial *part) {
  bool has_it = part->move ? to->cloud_name == part->move->name || move_news(to, part)
                           : to->start_serial == work->serial && to->start == part->start;
  return part->rows && !has_it ? trial_start_bytes(part, work->system) : 0;
}

typedef struct {
  request_header header;
  const void *parts[PART_COUNT];
  size_t size; /* of the header with the parts that are inline */
} request;

/* From here on, the worker is taken to have its spec and its start. */
static void make_request(workers *self, int rank, const piece *work, request *made) {
  worker_state *to = &self->each[rank];
  scheduled_round *source = work->source;
  trial part = piece_trial(work);
  *made = (request){
      {.mark = protocol_mark(),
       .number = to->last_number = work->number,
       .rule = part.rule,
       .rows = part.rows,
       .columns = part.columns,
       .sizes = {spec_news(to, source), start_news(to, source, &part), move_news(to, &part),
                 part.columns * sizeof(int64_t), part.row_ids ? part.rows * sizeof(int64_t) : 0,
                 part.rows * trial_row_bytes(&part, source->system)},
       .cloud_name = part.move ? part.move->name : 0,
       .wanted = piece_request(work, (size_t)self->ranks),
       .state_bytes = source->system->state_bytes,
       .silence_limit = silence_limit(source->system),
       .wants_candidates = part.candidates != NULL},
      {source->spec.bytes, part.start, part.move, part.lengths, part.row_ids, part.row_values},
      sizeof made->header};
  const size_t *sizes = made->header.sizes;
  for (size_t i = 0; i < PART_COUNT; i++)
    made->size += sizes[i] <= LARGEST_INLINE_PART ? sizes[i] : 0;
  if (sizes[PART_START] || sizes[PART_MOVE]) {
    to->cloud_name = made->header.cloud_name;
    to->start_serial = source->serial;
    to->start = part.start;
  }
  to->relay = 0;
}

static void write_request(const request *self, char *next) {
  next = mempcpy(next, &self->header, sizeof self->header);
  for (size_t i = 0; i < PART_COUNT; i++)
    if (self->parts[i] && self->header.sizes[i] <= LARGEST_INLINE_PART)
      next = mempcpy(next, self->parts[i], self->header.sizes[i]);
}

static void send_request(const request *self, int rank) {
  char *message = reallocate(NULL, self->size, 1);
  write_request(self, message);
  messages_send(rank, TAG_REQUEST, message, self->size, message);
  for (size_t i = 0; i < PART_COUNT; i++)
    if (self->header.sizes[i] > LARGEST_INLINE_PART)
      messages_send(rank, TAG_PART, self->parts[i], self->header.sizes[i], NULL);
}

static void send_loan(workers *self, int rank, const piece *work) {
  request_header header = {.mark = protocol_mark(),
                           .number = self->each[rank].last_number = work->number,
                           .silence_limit = silence_limit(work->source->system)};
  self->each[rank].relay = 0;
  byte_writer message = {0};
  bytes_append(&message, &header, sizeof header);
  self->write_loan(work->source->owner, &message);
  messages_send(rank, TAG_LOAN, message.data, message.size, message.data);
}

/* The last has the shortest piece, so it can best afford to be the relay. */
static void send_bundle(workers *self, open_bundle *full) {
  const byte_reader all = {full->requests.data, full->requests.size};
  byte_reader rest = all, message;
  int relay = 0;
  while (bundle_next(&rest, &relay, &message)) {
  }
  rest = all;
  for (int rank; bundle_next(&rest, &rank, &message);)
    self->each[rank].relay = rank == relay ? 0 : relay;
  messages_send(relay, TAG_BUNDLE, all.next, all.left, full->requests.data);
  if (full->start)
    messages_send(relay, TAG_PART, full->start, full->start_size, NULL);
  *full = (open_bundle){0};
}

static void add_to_bundle(workers *self, int rank, const request *made) {
  /* Without a large start. Rank 0 and each relay then have equally many messages to send. */
  const size_t most = (size_t)sqrt(self->ranks);
  open_bundle *open = &self->bundles[self->each[rank].node];
  size_t start_size = made->header.sizes[PART_START];
  const void *start = start_size > LARGEST_INLINE_PART ? made->parts[PART_START] : NULL;
  if (open->count && open->start != start)
    send_bundle(self, open);
  if (!open->count) {
    size_t room = most * (sizeof(bundle_label) + round_up(made->size, 8));
    *open = (open_bundle){{reallocate(NULL, room, 1), 0, room}, 0, start, start_size};
    self->opened[self->opened_count++] = self->each[rank].node;
  }
  write_request(made, bundle_extend(&open->requests, rank, made->size));
  if (++open->count >= most && !start)
    send_bundle(self, open);
}

/* A part of its own from rank 0 might overtake the request. */
static bool may_relay(const worker_state *to, const request *made) {
  bool may = to->node && !to->is_in_doubt;
  for (size_t i = 0; i < PART_COUNT; i++)
    may &= i == PART_START || made->header.sizes[i] <= LARGEST_INLINE_PART;
  return may;
}

void workers_send(void *context, int rank, const piece *work, sending how) {
  workers *self = context;
  if (work->is_loan) {
    send_loan(self, rank, work);
    return;
  }
  request made;
  make_request(self, rank, work, &made);
  bool is_short = work->source->always_share ||
                  pieces_crowd_rank_0(round_rate(work->source) * work->cost, (size_t)self->ranks);
  bool pays = made.header.sizes[PART_START] > LARGEST_INLINE_PART ||
              (is_short && made.size <= LARGEST_RELAYED);
  made.header.replies_to_relay = is_short && how == SENT_IN_LAST_WAVE;
  if (how != SENT_ALONE && pays && may_relay(&self->each[rank], &made))
    add_to_bundle(self, rank, &made);
  else
    send_request(&made, rank);
}

void workers_flush(workers *self) {
  for (size_t i = 0; i < self->opened_count; i++)
    if (self->bundles[self->opened[i]].count)
      send_bundle(self, &self->bundles[self->opened[i]]);
  self->opened_count = 0;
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
