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

/* A shell from `srun --pty` has a task's variables, and so has any command that is typed in it. */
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

/* The start of one of the parent's files in /proc, with spaces for NULs. */
static void read_of_parent(const char *name, char *text, size_t room) {
  snprintf(text, room, "/proc/%d/%s", (int)getppid(), name);
  FILE *file = fopen(text, "re");
  size_t size = file ? fread(text, 1, room - 1, file) : 0;
  for (text[size] = 0; size--;)
    text[size] = (char)(text[size] ? text[size] : ' ');
  if (file)
    fclose(file);
}

static bool holds_any(const char *text, const char *const *words) {
  while (*words && !strstr(text, *words))
    words++;
  return *words;
}

/* Open MPI 4 hands its options on as variables. Those of 5 are seen on mpirun's own host alone. */
bool launcher_binds_unasked(void) {
  static const char *const signs[] = {
      "-bind-to", "-cpu-set",  "-cpu-list", "-cpus-per-", "binding_policy", "_cpu_set", "_cpu_list",
      "rankfile", "rank_file", ":PE=",      ":pe=",       " -rf ",          NULL};
  char command[4096];
  read_of_parent("cmdline", command, sizeof command);
  bool is_asked = holds_any(command, signs);
  for (char **entry = environ; *entry; entry++)
    is_asked |= strstr(*entry, "_MCA_") && holds_any(*entry, signs);
  return getenv("OMPI_COMM_WORLD_RANK") && !is_asked;
}

void launcher_limit_wait(void) {
  enum { SECONDS = 8, MOST_DESCRIPTORS = 1 << 16 };
  /* Not a daemon, which may serve other jobs. */
  static const char *const mpiruns[] = {"mpirun", "mpiexec", "orterun", "prterun", NULL};
  pid_t parent = getppid();
  char name[64];
  read_of_parent("comm", name, sizeof name);
  if (!holds_any(name, mpiruns))
    return;
  console_note("mpirun is killed if it waits over %d s for what is silent; the run is saved, and "
               "dsml status says how it ended",
               SECONDS);
  pid_t watcher = fork();
  if (watcher > 0)
    setpgid(watcher, watcher); /* out of the group that mpirun is about to kill */
  if (watcher)
    return;
  /* mpirun, and the keepers of a model's programs, wait until their pipes to here are closed. */
  for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++)
    close(descriptor);
  for (int tenth = 0; tenth < 10 * SECONDS; tenth++) {
    poll(NULL, 0, 100);
    if (kill(parent, 0) != 0)
      _exit(0);
  }
  kill(parent, SIGKILL);
  _exit(0);
}
