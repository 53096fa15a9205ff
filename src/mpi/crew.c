#include "mpi/crew.h"

#include "base/clock.h"
#include "mpi/deaths.h"
#include "mpi/protocol.h"
#include "mpi/world.h"
#include "run/console.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

void crew_create(crew *self, int ranks) {
  *self = (crew){.ranks = ranks,
                 .members = allocate((size_t)ranks, sizeof(crew_member)),
                 .receiving = allocate((size_t)ranks, sizeof(int)),
                 .deferred = allocate((size_t)ranks, sizeof(int)),
                 .dead = allocate((size_t)ranks, sizeof(bool))};
  if (ranks > 1)
    deaths_expect();
}

void crew_destroy(crew *self) {
  for (int rank = 1; rank < self->ranks; rank++)
    free(self->members[rank].spec.bytes);
  free(self->members);
  free(self->receiving);
  free(self->deferred);
  free(self->dead);
  outbox_destroy(&self->outbox);
}

/* The sizes to send: 0 for what the worker has. */
static size_t spec_news(crew_member *to, const model_spec *wanted) {
  if (spec_equals(&to->spec, wanted))
    return 0;
  to->spec.bytes = memcpy(reallocate(to->spec.bytes, wanted->size, 1), wanted->bytes, wanted->size);
  return to->spec.size = wanted->size;
}

static size_t start_news(const crew_member *to, const order *work, const trial *part) {
  bool has_it = to->start_serial == work->serial && to->start == part->start;
  bool needs_it = part->rows && part->rule.row_field != ROW_WHOLE_STATE;
  return needs_it && !has_it ? work->job->system->state_bytes : 0;
}

/* For the worker's newest piece. */
static void send_request(crew *self, int rank, int start_from, const int *followers, size_t count) {
  crew_member *to = &self->members[rank];
  const piece *work = &to->held[to->held_count - 1].piece;
  const order *source = work->order;
  trial part = piece_trial(work);
  const void *parts[PART_COUNT] = {source->spec.bytes, part.start,      part.lengths,
                                   part.row_ids,       part.row_values, followers};
  request_header header = {
      .rule = part.rule,
      .rows = part.rows,
      .columns = part.columns,
      .sizes = {spec_news(to, &source->spec), start_news(to, source, &part),
                part.columns * sizeof(int64_t), part.row_ids ? part.rows * sizeof(int64_t) : 0,
                part.rows * trial_row_bytes(&part, source->job->system), count * sizeof *followers},
      .state_bytes = source->job->system->state_bytes,
      .hang_limit = source->job->hang_limit,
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
  outbox_send(&self->outbox, rank, TAG_REQUEST, message, size, message);
  for (size_t i = 0; i < PART_COUNT; i++)
    if (header.sizes[i] > LARGEST_INLINE_PART && (i != PART_START || !start_from))
      outbox_send(&self->outbox, rank, TAG_PART, parts[i], header.sizes[i], NULL);
}

void crew_send(crew *self, int rank, const queued_piece *work) {
  crew_member *to = &self->members[rank];
  to->held[to->held_count++] = *work;
  send_request(self, rank, 0, NULL, 0);
}

void crew_send_in_bulk(crew *self, int rank, const queued_piece *work) {
  crew_member *to = &self->members[rank];
  trial part = piece_trial(&work->piece);
  if (start_news(to, work->piece.order, &part) <= LARGEST_INLINE_PART) {
    crew_send(self, rank, work);
    return;
  }
  to->held[to->held_count++] = *work;
  self->deferred[self->deferred_count++] = rank;
}

static bool share_node_and_start(const crew_member *a, const crew_member *b) {
  return a->node == b->node && a->held->piece.order == b->held->piece.order &&
         a->held->piece.trial == b->held->piece.trial;
}

void crew_post(crew *self) {
  int followers[LARGEST_INLINE_PART / sizeof(int)];
  while (self->deferred_count) {
    /* The last has the shortest piece, and can best afford the delay. */
    int leader = self->deferred[--self->deferred_count];
    size_t count = 0, others = 0;
    for (size_t i = 0; i < self->deferred_count; i++) {
      int rank = self->deferred[i];
      if (count < COUNT_OF(followers) &&
          share_node_and_start(&self->members[rank], &self->members[leader]))
        followers[count++] = rank;
      else
        self->deferred[others++] = rank;
    }
    self->deferred_count = others;
    send_request(self, leader, 0, followers, count);
    for (size_t i = 0; i < count; i++)
      send_request(self, followers[i], leader, NULL, 0);
  }
}

static void unpack(crew_member *from, crew_result *result) {
  const reply_header *reply = (const reply_header *)from->reply;
  result->undone = reply->lacks_start;
  if (reply->lacks_start)
    from->start = NULL;
  else
    from->node = reply->node;
  result->seconds = reply->seconds;
  result->failed = reply->failed;
  const piece *work = &result->work.piece;
  if (reply->failed)
    error_set(&result->error, STATUS_FAILED, "%s", (const char *)(reply + 1));
  if (reply->failed || reply->lacks_start || !work->part.rows)
    return;
  trial part = piece_trial(work);
  const double *sums = (const double *)(reply + 1);
  for (size_t column = 0; column < part.columns; column++, sums += part.rows)
    memcpy(part.sums + column * part.sums_stride, sums, part.rows * sizeof *sums);
  if (part.candidates)
    memcpy(part.candidates, sums, part.rows * work->order->job->system->state_bytes);
  work->order->round.trials[work->trial].drew |= reply->drew != 0;
}

/* A large reply arrives only as fast as its busy sender looks at MPI, so none is waited for. */
static void begin_receiving(crew *self) {
  envelope waiting;
  if (!post_peek(MPI_ANY_SOURCE, TAG_REPLY, &waiting) || self->members[waiting.rank].reply)
    return;
  crew_member *from = &self->members[waiting.rank];
  from->reply = reallocate(NULL, waiting.size, 1);
  MPI_Irecv(from->reply, (int)waiting.size, MPI_BYTE, waiting.rank, TAG_REPLY, MPI_COMM_WORLD,
            &from->receiving);
  self->receiving[self->receiving_count++] = waiting.rank;
}

static void end_receiving(crew *self, size_t at) {
  crew_member *from = &self->members[self->receiving[at]];
  free(from->reply);
  from->reply = NULL;
  self->receiving[at] = self->receiving[--self->receiving_count];
}

bool crew_collect(crew *self, crew_result *result) {
  begin_receiving(self);
  for (size_t at = 0; at < self->receiving_count; at++) {
    int rank = self->receiving[at], whole = 0;
    crew_member *from = &self->members[rank];
    if (MPI_Test(&from->receiving, &whole, MPI_STATUS_IGNORE) != MPI_SUCCESS) {
      end_receiving(self, at);
      return false;
    }
    if (!whole)
      continue;
    bool wanted = result && from->held_count;
    if (wanted) {
      result->rank = rank;
      result->work = from->held[0];
      memmove(from->held, from->held + 1, --from->held_count * sizeof *from->held);
      unpack(from, result);
    }
    end_receiving(self, at);
    return wanted;
  }
  outbox_flush(&self->outbox);
  return false;
}

void crew_bury(crew *self, int rank) {
  self->members[rank].gone = true;
  world_mark_broken();
}

static bool all_gone(crew *self) {
  envelope waiting;
  crew_collect(self, NULL);
  while (post_peek(MPI_ANY_SOURCE, TAG_GONE, &waiting)) {
    MPI_Recv(NULL, 0, MPI_BYTE, waiting.rank, TAG_GONE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    self->members[waiting.rank].gone = true;
  }
  deaths_find(self->dead);
  for (int rank = 1; rank < self->ranks; rank++) {
    if (self->dead[rank])
      crew_bury(self, rank);
    if (!self->members[rank].gone)
      return false;
  }
  return !self->receiving_count && !post_peek(MPI_ANY_SOURCE, TAG_REPLY, &waiting);
}

static void abandon(const crew *self, exit_status code) {
  for (int rank = 1; rank < self->ranks; rank++)
    if (!self->members[rank].gone) {
      console_note("rank %d does not answer, and may have died", rank);
      break;
    }
  MPI_Abort(MPI_COMM_WORLD, (int)code);
}

void crew_dismiss(crew *self, exit_status code) {
  /* TERM is also how a launcher tells of a dead worker, who will never answer. */
  const double patience = guard_stop_signal() == SIGTERM ? 5 : 20;
  static quit_notice notice;
  if (self->ranks == 1)
    return;
  deaths_find(self->dead);
  notice = (quit_notice){code, memchr(self->dead, true, (size_t)self->ranks) != NULL};
  for (int rank = 1; rank < self->ranks; rank++)
    if (!self->dead[rank])
      outbox_send(&self->outbox, rank, TAG_QUIT, &notice, sizeof notice, NULL);
  for (double since = clock_now(); !all_gone(self); post_pause(since))
    if (clock_now() - since > patience)
      abandon(self, code);
  outbox_flush(&self->outbox);
}
