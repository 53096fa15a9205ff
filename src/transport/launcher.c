#include "transport/launcher.h"

#include "base/console.h"
#include "base/memory.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

bool launcher_is_mpirun(void) {
  bool by_mpirun = false;
  for (size_t i = 0; i + 1 < COUNT_OF(launchers); i++)
    by_mpirun |= getenv(launchers[i].on_node) != NULL;
  return by_mpirun;
}

world launcher_world(void) {
  if (!getenv("DSML_MPI") && !launcher_is_mpirun() && is_typed_in_a_task())
    return (world){0, 0};
  for (size_t i = 0; i < COUNT_OF(launchers); i++)
    if (number_in(launchers[i].size) > 0)
      return (world){number_in(launchers[i].rank), number_in(launchers[i].size)};
  for (size_t i = 0; i < COUNT_OF(other_signs); i++)
    if (getenv(other_signs[i]))
      return (world){0, -1};
  return (world){0, 0};
}

int launcher_ranks_on_node(void) {
  for (size_t i = 0; i < COUNT_OF(launchers); i++)
    if (number_in(launchers[i].on_node) > 0)
      return number_in(launchers[i].on_node);
  return 1;
}

/* Not a daemon, which may serve other jobs. */
static bool is_mpirun(pid_t process) {
  static const char *const names[] = {"mpirun", "mpiexec", "orterun", "prterun"};
  char path[64], name[16] = "";
  snprintf(path, sizeof path, "/proc/%d/comm", (int)process);
  FILE *file = fopen(path, "re");
  bool found = false;
  for (size_t i = 0; file && (i || fgets(name, sizeof name, file)) && i < COUNT_OF(names); i++)
    found |= strncmp(name, names[i], strlen(names[i])) == 0;
  if (file)
    fclose(file);
  return found;
}

void launcher_limit_wait(void) {
  enum { SECONDS = 8 };
  pid_t parent = getppid();
  if (!is_mpirun(parent))
    return;
  console_note("mpirun is killed if it waits over %d s for what is silent; the run is saved, and "
               "dsml status says how it ended",
               SECONDS);
  pid_t watcher = fork();
  if (watcher > 0)
    setpgid(watcher, watcher); /* out of the group that mpirun is about to kill */
  if (watcher)
    return;
  /* mpirun waits for the output to be closed, and a keeper, which shares it, for its lifeline. */
  for (int descriptor = 0; descriptor < 1 << 16; descriptor++)
    close(descriptor);
  for (int tenth = 0; tenth < 10 * SECONDS; tenth++) {
    poll(NULL, 0, 100);
    if (kill(parent, 0) != 0)
      _exit(0);
  }
  kill(parent, SIGKILL);
  _exit(0);
}
