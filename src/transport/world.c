#include "transport/world.h"

#include "base/memory.h"
#include "transport/main_thread.h"

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool joined;
static world here;
static world_state trouble;
static volatile sig_atomic_t leaving_code;

/* What launchers tell the processes that they start. srun comes last: mpirun may run within it. */
typedef struct {
  const char *rank, *size, *on_node;
} launcher;
static const launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"}};
/* Launchers that do not tell the size. DSML_MPI stands for any that is not listed. */
static const char *const other_signs[] = {"PMIX_RANK",   "PMI_PORT",    "PMI_FD",
                                          "PALS_RANKID", "ALPS_APP_PE", "DSML_MPI"};

static int number_in(const char *variable) {
  const char *text = getenv(variable);
  return text ? (int)strtol(text, NULL, 10) : 0;
}

/* A shell from `srun --pty` has the variables of a task, and hands them to all that is typed in it.
 */
static bool is_typed_in_a_task(void) {
  int task = number_in("SLURM_TASK_PID");
  char path[64], input[16] = "";
  snprintf(path, sizeof path, "/proc/%d/fd/0", task);
  return task && task != getpid() && getenv("SLURM_PTY_PORT") &&
         readlink(path, input, sizeof input - 1) > 0 &&
         strncmp(input, "/dev/pts/", strlen("/dev/pts/")) == 0;
}

/* The size is 0 if no launcher is seen, and -1 if it does not say. */
static world as_launched(void) {
  bool by_mpirun = getenv("DSML_MPI");
  for (size_t i = 0; i + 1 < COUNT_OF(launchers); i++)
    by_mpirun |= getenv(launchers[i].on_node) != NULL;
  if (!by_mpirun && is_typed_in_a_task())
    return (world){0, 0};
  for (size_t i = 0; i < COUNT_OF(launchers); i++)
    if (number_in(launchers[i].size) > 0)
      return (world){number_in(launchers[i].rank), number_in(launchers[i].size)};
  for (size_t i = 0; i < COUNT_OF(other_signs); i++)
    if (getenv(other_signs[i]))
      return (world){0, -1};
  return (world){0, 0};
}

/* Open MPI 4 would abort, and blame the way that it was built. Some builds do without PMIx. */
static void warn_of_srun_without_pmix(world launched) {
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
  if (!launched.rank && getenv("SLURM_STEP_NUM_TASKS") && !getenv("PMIX_RANK") &&
      !getenv("MPI_LOCALNRANKS"))
    fputs("dsml-train: if Open MPI fails to start, use srun --mpi=pmix\n", stderr);
#endif
}

static void initialise(void *threads) {
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, threads);
}

bool world_join(world *self, error *err) {
  world launched = as_launched();
  *self = (world){0, 1};
  if (launched.size == 0 || launched.size == 1)
    return true;
  /* Under the wrong launcher, Open MPI would otherwise start a daemon for each lone process. */
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  warn_of_srun_without_pmix(launched);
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
  for (size_t i = 0; joined && i < COUNT_OF(launchers); i++)
    if (number_in(launchers[i].on_node) > 0)
      return number_in(launchers[i].on_node);
  return 1;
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

void world_leave(exit_status code) {
  /* A rank that dies at the last moment can make MPI_Finalize wait for ever. Many ranks take long.
   */
  const unsigned patience = 30 + (unsigned)here.size / 2;
  if (joined && trouble != WORLD_LACKS_RANKS) {
    leaving_code = (int)code;
    signal(SIGALRM, give_up_leaving);
    alarm(patience);
    if (trouble == WORLD_WHOLE)
      main_thread_run(finalise, NULL);
    else if (here.rank)
      pause();
    else
      MPI_Abort(MPI_COMM_WORLD, (int)code);
    alarm(0);
  }
  joined = false;
}

void world_exit(exit_status code) {
  world_leave(code);
  _exit((int)code);
}
