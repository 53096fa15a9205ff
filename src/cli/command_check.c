#include "base/files.h"
#include "bridges/command/folders.h"
#include "bridges/command/scratch.h"
#include "check/check.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/job_file.h"
#include "engine/sweep.h"
#include "store/kept_states.h"
#include "systems/catalog.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { USUAL_STEPS = 32, MOST_STEPS = 1000000 };

/* In memory that the child processes share with this one. */
typedef struct {
  bool has_digest, answered, ok;
  uint64_t digest;
  error failure;
  char states[PATH_MAX]; /* a folder for opaque ones, or empty */
} findings;

/* An opaque start is stored in a scratch folder, since a check leaves the run's own alone. */
static bool make_start(job *task, findings *found, error *err) {
  if (!task->system->opaque)
    return true;
  char *folder = scratch_make(err);
  if (!folder)
    return false;
  snprintf(found->states, sizeof found->states, "%s", folder);
  free(folder);
  task->system->states_folder = found->states;
  if (kept_states_begin(task, err))
    return true;
  printf("FAULT   start: %s\n", err->message);
  return FAIL(err, STATUS_FAILED, "%s has 1 fault", task->system->table.name);
}

static void examine(const sweep *runs, int64_t steps, findings *found) {
  sweep_member first;
  sweep_member_create(&first, runs, 0);
  error *err = &found->failure;
  job *task = job_open(&first.request, catalog_open, err);
  found->ok = task && make_start(task, found, err) &&
              (found->has_digest ? check_system(task, steps, found->digest, err)
                                 : check_digest(task, steps, &found->digest, err));
  job_close(task);
  sweep_member_destroy(&first);
  found->has_digest = found->answered = true;
}

/* A new process starts the model's globals afresh, and lets this one report a crash. */
static bool examine_in_child(const sweep *runs, int64_t steps, findings *found, error *err) {
  found->answered = false;
  pid_t child = fork();
  if (child == 0) {
    examine(runs, steps, found);
    fflush(NULL);
    _exit(0);
  }
  int status;
  if (child < 0 || waitpid(child, &status, 0) < 0)
    return FAIL(err, STATUS_FAILED, "cannot start a process: %s", strerror(errno));
  if (WIFSIGNALED(status))
    return FAIL(err, STATUS_FAILED,
                "the model crashed: %s. dsml-train keeps the piece that crashes for dsml replay",
                strsignal(WTERMSIG(status)));
  if (!found->answered)
    return FAIL(err, STATUS_FAILED, "the model ended the process with status %d",
                WEXITSTATUS(status));
  *err = found->failure;
  return found->ok;
}

static bool check_job(const job_file *file, int64_t steps, error *err) {
  findings *found =
      mmap(NULL, sizeof *found, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (found == MAP_FAILED)
    return FAIL(err, STATUS_FAILED, "cannot share memory: %s", strerror(errno));
  sweep runs = {0};
  bool ok = sweep_create(&runs, &file->request, file->output, err);
  for (int pass = 0; ok && pass < 2; pass++) {
    ok = examine_in_child(&runs, steps, found, err);
    if (*found->states)
      tree_remove(found->states);
  }
  if (ok)
    puts("No fault found");
  sweep_destroy(&runs);
  munmap(found, sizeof *found);
  return ok;
}

typedef struct {
  assignment_list overrides;
  long steps;
} command_line;

static bool read_command_line(command_line *self, int argc, char **argv, error *err) {
  static const struct option known[] = {
      {"set", required_argument, NULL, 's'}, {"steps", required_argument, NULL, 'n'}, {0}};
  for (int option; (option = getopt_long(argc, argv, ":s:", known, NULL)) != -1;) {
    char *end;
    if (option == 's')
      *APPEND(self->overrides.items, self->overrides.count) = optarg;
    else if (option != 'n')
      return arguments_reject(option, argv, err);
    else if ((self->steps = strtol(optarg, &end, 10)) < 1 || self->steps > MOST_STEPS || *end)
      return FAIL(err, STATUS_USAGE, "--steps must be a whole number from 1 to %d", MOST_STEPS);
  }
  return argc - optind == 1 || FAIL(err, STATUS_USAGE, "give one job file; see dsml check --help");
}

static bool execute(int argc, char **argv, error *err) {
  command_line asked = {.steps = USUAL_STEPS};
  job_file file = {0};
  command_keep_no_failures();
  bool ok = read_command_line(&asked, argc, argv, err) &&
            job_file_read(&file, argv[optind], asked.overrides, NULL, err) &&
            check_job(&file, asked.steps, err);
  job_file_destroy(&file);
  free(asked.overrides.items);
  return ok;
}

const command check_command = {
    "check", "look for a model's usual faults, and time it",
    "Usage: dsml check JOB.toml [OPTION]...\n"
    "Run a job's system briefly, and look for hidden state, randomness of its own, lanes that\n"
    "disagree, a state that does not survive a save, clones that never diverge and scores that\n"
    "are not finite. Then time it.\n"
    "The exit status is 1 if there is a fault.\n"
    "\n"
    "Options:\n"
    "  -s, --set KEY=VALUE  override a job key\n"
    "      --steps N        the length of each rollout (default: 32)\n",
    execute};
