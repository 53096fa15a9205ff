#include "transport/messages.h"

#include "base/clock.h"
#include "base/memory.h"

#include <math.h>
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif
#if defined(OMPI_HAVE_MPI_EXT_FTMPI) && OMPI_HAVE_MPI_EXT_FTMPI
#define HAS_ULFM
#endif

typedef struct {
  MPI_Request request;
  envelope label;
  void *owned;
} transfer;

static transfer *sending, *arriving;
static size_t sending_count, arriving_count;
static bool *dead;

void messages_open(int ranks) {
  dead = allocate((size_t)ranks, sizeof *dead);
#ifdef HAS_ULFM
  if (ranks > 1)
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
#endif
}

void messages_close(void) {
  free(sending);
  free(arriving);
  free(dead);
}

void messages_send(int rank, int tag, const void *bytes, size_t size, void *owned) {
  transfer *added = APPEND(sending, sending_count);
  *added = (transfer){MPI_REQUEST_NULL, {rank}, owned};
  if (size > LARGEST_MESSAGE || MPI_Isend(bytes, (int)size, MPI_BYTE, rank, tag, MPI_COMM_WORLD,
                                          &added->request) != MPI_SUCCESS) {
    added->request = MPI_REQUEST_NULL;
    dead[rank] = true;
  }
}

/* Whether it has arrived or failed. */
static bool has_ended(transfer *self) {
  int whole = 0;
  dead[self->label.rank] |= MPI_Test(&self->request, &whole, MPI_STATUS_IGNORE) != MPI_SUCCESS;
  return whole || self->request == MPI_REQUEST_NULL;
}

bool messages_flush(void) {
  for (size_t i = sending_count; i-- > 0;)
    if (has_ended(&sending[i])) {
      free(sending[i].owned);
      sending[i] = sending[--sending_count];
    }
  return !sending_count;
}

bool messages_peek(int rank, int tag, envelope *found) {
  MPI_Status seen;
  int waits = 0, size = 0;
  /* A probe that finds nothing is what lets MPI take new messages in, so one is not enough. */
  for (int probes = 0; probes < 2 && !waits; probes++)
    if (MPI_Iprobe(rank == ANY ? MPI_ANY_SOURCE : rank, tag == ANY ? MPI_ANY_TAG : tag,
                   MPI_COMM_WORLD, &waits, &seen) != MPI_SUCCESS)
      return false;
  if (!waits)
    return false;
  MPI_Get_count(&seen, MPI_BYTE, &size);
  *found = (envelope){seen.MPI_SOURCE, seen.MPI_TAG, (size_t)size};
  return true;
}

bool messages_receive(const envelope *waiting, void **into) {
  *into = reallocate(*into, waiting->size, 1);
  return MPI_Recv(*into, (int)waiting->size, MPI_BYTE, waiting->rank, waiting->tag, MPI_COMM_WORLD,
                  MPI_STATUS_IGNORE) == MPI_SUCCESS;
}

void *messages_collect(int tag, envelope *found) {
  /* One at a time from each rank, so that its messages keep their order. */
  bool is_new = messages_peek(ANY, tag, found);
  for (size_t i = 0; is_new && i < arriving_count; i++)
    is_new = arriving[i].label.rank != found->rank;
  if (is_new) {
    transfer *added = APPEND(arriving, arriving_count);
    *added = (transfer){MPI_REQUEST_NULL, *found, reallocate(NULL, found->size, 1)};
    dead[found->rank] |= MPI_Irecv(added->owned, (int)found->size, MPI_BYTE, found->rank, tag,
                                   MPI_COMM_WORLD, &added->request) != MPI_SUCCESS;
  }
  for (size_t i = 0; i < arriving_count; i++)
    if (has_ended(&arriving[i])) {
      transfer ended = arriving[i];
      arriving[i] = arriving[--arriving_count];
      *found = ended.label;
      if (!dead[found->rank])
        return ended.owned;
      free(ended.owned);
    }
  messages_flush();
  return NULL;
}

bool messages_are_arriving(void) {
  return arriving_count;
}

void messages_pause(double since) {
  /* A sleep lasts 50 us or more, by Linux's timer slack, so a shorter wait only yields. */
  const double spin_seconds = 200e-6, longest_sleep = 4e-3, part_of_wait = 1.0 / 16;
  double waited = clock_now() - since;
  if (waited < spin_seconds)
    sched_yield();
  else
    clock_sleep(fmin(part_of_wait * waited, longest_sleep));
}

const bool *messages_find_dead(void) {
#ifdef HAS_ULFM
  MPI_Group failed, everyone;
  int count;
  MPIX_Comm_failure_ack(MPI_COMM_WORLD);
  MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, &failed);
  MPI_Comm_group(MPI_COMM_WORLD, &everyone);
  MPI_Group_size(failed, &count);
  for (int i = 0, rank; i < count; i++) {
    MPI_Group_translate_ranks(failed, 1, &i, everyone, &rank);
    dead[rank] = true;
  }
  MPI_Group_free(&everyone);
  if (failed != MPI_GROUP_EMPTY)
    MPI_Group_free(&failed);
#endif
  return dead;
}
