#include "transport/world.h"

#include "transport/main_thread.h"

#include <mpi.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static bool joined;
static world here;
static world_state trouble;
static volatile sig_atomic_t leaving_code;
/* The connection to Hydra, which is MPICH's launcher. */
static struct {
  int socket;
  ino_t identity; /* 0 under other launchers */
} hydra;

/* Under srun without PMIx most builds of Open MPI 4 abort, with a message that does not help. */
static void warn_of_srun_without_pmix(world launched) {
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
  if (!launched.rank && getenv("SLURM_STEP_NUM_TASKS") && !getenv("PMIX_RANK") &&
      !getenv("MPI_LOCALNRANKS"))
    fputs("dsml-train: if Open MPI fails to start, use srun --mpi=pmix\n", stderr);
#endif
}

static ino_t identify(int descriptor) {
  struct stat found;
  return fstat(descriptor, &found) == 0 && S_ISSOCK(found.st_mode) ? found.st_ino : 0;
}

static void find_hydra(void) {
  const char *number = getenv("PMI_FD");
  if (!number || !getenv("MPI_LOCALNRANKS"))
    return;
  hydra.socket = (int)strtol(number, NULL, 10);
  hydra.identity = identify(hydra.socket);
}

/* MPICH 4.2 signs off from its launcher only in an exit handler. Without that, the launcher kills
 * the other ranks and reports 0 or 9. Older versions have closed the socket in MPI_Finalize. */
static void sign_off_from_hydra(void) {
  static const char request[] = "cmd=finalize\n";
  const int patience_milliseconds = 5000;
  char answer[64];
  if (hydra.identity && identify(hydra.socket) == hydra.identity &&
      send(hydra.socket, request, sizeof request - 1, MSG_NOSIGNAL) > 0 &&
      poll(&(struct pollfd){hydra.socket, POLLIN}, 1, patience_milliseconds) > 0)
    recv(hydra.socket, answer, sizeof answer, 0);
}

static void initialise(void *threads) {
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, threads);
}

bool world_join(world *self, error *err) {
  world launched = launcher_world();
  *self = (world){0, 1};
  if (launched.size == 0 || launched.size == 1)
    return true;
  /* Under the wrong launcher, Open MPI would otherwise start a daemon for each lone process. */
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  warn_of_srun_without_pmix(launched);
  find_hydra();
  int threads;
  main_thread_run(initialise, &threads);
  joined = true;
  MPI_Comm_rank(MPI_COMM_WORLD, &self->rank);
  MPI_Comm_size(MPI_COMM_WORLD, &self->size);
  here = *self;
  if (self->size == 1 && launched.size > 1) {
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(library, &length);
    for (length = 0; library[length] && library[length] != ',' && library[length] != '\n';)
      length++;
    self->rank = launched.rank;
    return FAIL(err, STATUS_USAGE,
                "the launcher started %d processes and MPI sees 1, so it belongs to another MPI. "
                "Use the mpirun of %.*s, which this program was built with, or srun with the "
                "--mpi that suits it",
                launched.size, length, library);
  }
  return threads >= MPI_THREAD_SERIALIZED ||
         FAIL(err, STATUS_FAILED, "this MPI lacks MPI_THREAD_SERIALIZED");
}

short_text world_host(void) {
  char name[MPI_MAX_PROCESSOR_NAME] = "";
  if (joined)
    MPI_Get_processor_name(name, &(int){0});
  else
    gethostname(name, sizeof name - 1);
  short_text host;
  snprintf(host.text, sizeof host.text, "%.64s", name);
  return host;
}

int world_ranks_on_node(void) {
  return joined ? launcher_ranks_on_node() : 1;
}

void world_mark(world_state state) {
  trouble = state > trouble ? state : trouble;
}

static void give_up_leaving(int number) {
  _exit(leaving_code);
}

static void finalise(void *unused) {
  MPI_Finalize();
}

static void abort_job(exit_status code) {
  launcher_limit_wait();
  MPI_Abort(MPI_COMM_WORLD, (int)code);
}

void world_leave(exit_status code) {
  /* In seconds. A rank that dies at the last moment can make MPI_Finalize wait for ever. */
  const unsigned least_patience = 30, ranks_per_second = 2;
  if (joined && trouble != WORLD_LACKS_RANKS) {
    leaving_code = (int)code;
    signal(SIGALRM, give_up_leaving);
    alarm(least_patience + (unsigned)here.size / ranks_per_second);
    if (trouble == WORLD_WHOLE)
      main_thread_run(finalise, NULL);
    else if (here.rank)
      pause();
    else
      abort_job(code);
    alarm(0);
  }
  joined = false;
}

void world_exit(exit_status code) {
  world_leave(code);
  if (trouble == WORLD_WHOLE)
    sign_off_from_hydra();
  _exit((int)code);
}
