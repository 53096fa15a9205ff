#include "mpi/post.h"

#include "base/clock.h"
#include "base/memory.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>

void outbox_send(outbox *self, int rank, int tag, const void *bytes, size_t size, void *owned) {
  parcel *added = APPEND(self->parcels, self->count);
  added->owned = owned;
  if (MPI_Isend(bytes, (int)size, MPI_BYTE, rank, tag, MPI_COMM_WORLD, &added->request) !=
      MPI_SUCCESS)
    added->request = MPI_REQUEST_NULL;
}

bool outbox_flush(outbox *self) {
  for (size_t i = self->count; i-- > 0;) {
    int gone = 0;
    /* An error means that the receiver has died. */
    if (MPI_Test(&self->parcels[i].request, &gone, MPI_STATUS_IGNORE) != MPI_SUCCESS || gone) {
      free(self->parcels[i].owned);
      self->parcels[i] = self->parcels[--self->count];
    }
  }
  return !self->count;
}

void outbox_destroy(outbox *self) {
  free(self->parcels);
}

bool post_peek(int rank, int tag, envelope *found) {
  MPI_Status seen;
  int waits = 0, size = 0;
  /* A probe that finds nothing is what lets MPI take new messages in, so one is not enough. */
  for (int probes = 0; probes < 2 && !waits; probes++)
    if (MPI_Iprobe(rank, tag, MPI_COMM_WORLD, &waits, &seen) != MPI_SUCCESS)
      return false;
  if (!waits)
    return false;
  MPI_Get_count(&seen, MPI_BYTE, &size);
  *found = (envelope){seen.MPI_SOURCE, seen.MPI_TAG, (size_t)size};
  return true;
}

void post_pause(double since) {
  const double spin_seconds = 200e-6, longest_sleep = 4e-3;
  double waited = clock_now() - since;
  if (waited < spin_seconds)
    sched_yield();
  else
    clock_sleep(fmin(waited / 16, longest_sleep));
}
