#include "support/ranks.h"

#include "base/clock.h"
#include "dispatch/protocol.h"
#include "dispatch/worker.h"
#include "transport/messages.h"

#include <check.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_RANKS = 16, MOST_LETTERS = 1 << 14, MOST_BYTES = 1 << 26 };

typedef struct {
  atomic_bool is_written;
  bool is_taken;
  envelope label;
  size_t offset;
} letter;

/* Nothing in it is used twice, so senders need no lock. */
struct post_office {
  atomic_bool dead[MOST_RANKS], is_set, kills;
  atomic_int tripping_tag;
  atomic_size_t letter_counts[MOST_RANKS], bytes_used;
  letter letters[MOST_RANKS][MOST_LETTERS];
  char bytes[MOST_BYTES];
};
static struct post_office *post;

static int own_rank, doomed, replies_sent;
static pid_t processes[MOST_RANKS];
static size_t first_untaken;

void test_ranks_trip_relay(int tag, bool dies) {
  post->tripping_tag = tag;
  post->kills = dies;
  post->is_set = true;
}

static bool trips(int rank, int tag, const reply_header *reply) {
  return own_rank && post->is_set && tag == post->tripping_tag &&
         (tag == TAG_REPLY ? reply->kind == REPLY_BUNDLE : rank) &&
         atomic_exchange(&post->is_set, false);
}

void messages_send(int rank, int tag, const void *bytes, size_t size, void *owned) {
  bool has_tripped = trips(rank, tag, bytes);
  if (has_tripped && !post->kills)
    clock_sleep(1); /* between the least silence limit and a quarter of it */
  if ((has_tripped && post->kills) ||
      (own_rank && own_rank == doomed && tag == TAG_REPLY && ++replies_sent == 2)) {
    post->dead[own_rank] = true;
    _exit(0);
  }
  size_t place = post->letter_counts[rank]++, offset = atomic_fetch_add(&post->bytes_used, size);
  if (place + 1 >= MOST_LETTERS || offset + size > MOST_BYTES)
    abort();
  if (size)
    memcpy(post->bytes + offset, bytes, size);
  letter *sent = &post->letters[rank][place];
  sent->label = (envelope){own_rank, tag, size};
  sent->offset = offset;
  sent->is_written = true;
  free(owned);
}

static letter *find(int rank, int tag) {
  letter *inbox = post->letters[own_rank];
  while (inbox[first_untaken].is_taken)
    first_untaken++;
  for (letter *each = inbox + first_untaken; each->is_written; each++)
    if (!each->is_taken && (rank == ANY || rank == each->label.rank) &&
        (tag == ANY || tag == each->label.tag))
      return each;
  return NULL;
}

bool messages_peek(int rank, int tag, envelope *found) {
  const letter *waiting = find(rank, tag);
  if (waiting)
    *found = waiting->label;
  return waiting;
}

bool messages_receive(const envelope *waiting, void **into) {
  letter *taken = find(waiting->rank, waiting->tag);
  if (!taken)
    abort();
  *into = memcpy(reallocate(*into, waiting->size, 1), post->bytes + taken->offset, waiting->size);
  return taken->is_taken = true;
}

void *messages_collect(int tag, envelope *found) {
  void *message = NULL;
  if (messages_peek(ANY, tag, found))
    messages_receive(found, &message);
  return message;
}

bool messages_flush(void) {
  return true;
}

bool messages_are_arriving(void) {
  return false;
}

void messages_pause(double since) {
  clock_sleep(200e-6);
}

const bool *messages_find_dead(void) {
  static bool dead[MOST_RANKS];
  for (int rank = 0; rank < MOST_RANKS; rank++)
    dead[rank] = post->dead[rank];
  return dead;
}

void test_ranks_start(dispatcher *ranks, int count, int mortal) {
  post = mmap(NULL, sizeof *post, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ck_assert(post != MAP_FAILED);
  doomed = mortal;
  first_untaken = 0;
  for (int rank = 1; rank < count; rank++)
    if (!(processes[rank] = fork())) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      own_rank = rank;
      _exit((int)worker_serve());
    }
  dispatcher_create(ranks, count);
}

size_t test_ranks_bytes_sent(void) {
  return post->bytes_used;
}

void test_ranks_end(dispatcher *ranks, exit_status code) {
  ck_assert(!post->is_set);
  dispatcher_dismiss(ranks, code);
  for (int rank = 1, status; rank < ranks->workers.ranks; rank++) {
    ck_assert(waitpid(processes[rank], &status, 0) > 0 && WIFEXITED(status));
    ck_assert_int_eq(WEXITSTATUS(status), code == STATUS_STOPPED ? STATUS_OK : code);
  }
  dispatcher_destroy(ranks);
  munmap(post, sizeof *post);
}
