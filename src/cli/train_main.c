/* dsml-train. Rank 0 alone reads the command line and the job, and alone speaks. */
#include "base/console.h"
#include "cli/arguments.h"
#include "cli/dry_run.h"
#include "cli/job_file.h"
#include "dispatch/binding.h"
#include "dispatch/sharing.h"
#include "dispatch/worker.h"
#include "model/guard.h"
#include "trainer/trainer.h"
#include "transport/messages.h"
#include "transport/world.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char help[] =
    "Usage: [mpirun -n N] dsml-train JOB.toml [OPTION]...\n"
    "Train the system that a job file describes. The same command run again resumes.\n"
    "\n"
    "Options:\n"
    "  -o, --output DIR     the run's folder (default: runs/JOB)\n"
    "  -s, --set KEY=VALUE  override a job key, as in --set dsml.mu=5\n"
    "      --job-folder DIR  where the job's paths start from (default: the job file's folder)\n"
    "      --dry-run        check the job, print it resolved, and estimate cost and ranks\n"
    "      --ranks N        with --dry-run, the rank count to advise on\n"
    "      --keys           check the job, and explain every key that it takes\n"
    "      --fresh          move an earlier run aside and start over\n"
    "      --no-fresh       overrule --fresh, for scripts that start a job again\n"
    "      --where          print the run's folder, unless the options train nothing\n"
    "  -q, --quiet          print only errors and warnings\n"
    "  -h, --help           print this text\n"
    "      --version        print the version\n"
    "\n"
    "Exit status:\n"
    "  0   finished\n"
    "  1   the run failed\n"
    "  2   bad usage, job file or input file\n"
    "  75  stopped early; run it again to go on\n"
    "\n"
    "`dsml systems` lists the built-in systems and their options.\n";

typedef struct {
  const char *job, *job_folder, *output, *text_to_print;
  assignment_list overrides;
  long ranks;
  bool dry_run, keys, fresh, no_fresh, where, quiet;
} command_line;

static bool read_option(command_line *self, int option, char **argv, error *err) {
  char *end;
  switch (option) {
  case 'o':
    self->output = optarg;
    return *optarg || FAIL(err, STATUS_USAGE, "--output needs a folder's name");
  case 'j':
    self->job_folder = optarg;
    return true;
  case 's':
    *APPEND(self->overrides.items, self->overrides.count) = optarg;
    return true;
  case 'r':
    self->ranks = strtol(optarg, &end, 10);
    return (!*end && self->ranks >= 1 && self->ranks <= 1000000) ||
           FAIL(err, STATUS_USAGE, "--ranks must be a whole number from 1 to 1000000");
  case 'd':
    return self->dry_run = true;
  case 'k':
    return self->keys = self->dry_run = true;
  case 'f':
    return self->fresh = true;
  case 'c':
    return self->no_fresh = true;
  case 'w':
    return self->where = true;
  case 'q':
    return self->quiet = true;
  case 'h':
    self->text_to_print = help;
    return true;
  case 'v':
    self->text_to_print = "dsml-train " DSML_VERSION "\n";
    return true;
  default:
    return arguments_reject(option, argv, err);
  }
}

static bool read_command_line(command_line *self, int argc, char **argv, error *err) {
  static const struct option known[] = {{"output", required_argument, NULL, 'o'},
                                        {"set", required_argument, NULL, 's'},
                                        {"job-folder", required_argument, NULL, 'j'},
                                        {"ranks", required_argument, NULL, 'r'},
                                        {"dry-run", no_argument, NULL, 'd'},
                                        {"keys", no_argument, NULL, 'k'},
                                        {"fresh", no_argument, NULL, 'f'},
                                        {"no-fresh", no_argument, NULL, 'c'},
                                        {"where", no_argument, NULL, 'w'},
                                        {"quiet", no_argument, NULL, 'q'},
                                        {"help", no_argument, NULL, 'h'},
                                        {"version", no_argument, NULL, 'v'},
                                        {0}};
  for (int option; (option = getopt_long(argc, argv, ":o:s:qh", known, NULL)) != -1;)
    if (!read_option(self, option, argv, err))
      return false;
  if (self->text_to_print)
    return true;
  if (self->ranks && !self->dry_run)
    return FAIL(err, STATUS_USAGE, "--ranks goes with --dry-run; mpirun -n sets a run's ranks");
  self->job = argv[optind];
  return argc - optind == 1 ||
         FAIL(err, STATUS_USAGE, "give one job file, as in dsml-train job.toml; see --help");
}

/* False for an error that is still to be reported. */
static bool run_job(const command_line *asked, dispatcher *ranks, exit_status *code, error *err) {
  if (asked->dry_run)
    guard_release_stop_signals();
  job_file file;
  sweep runs = {0};
  bool ok = job_file_read(&file, asked->job, asked->overrides, asked->output, err);
  if (asked->job_folder)
    job_file_place(&file, asked->job_folder);
  file.request.fresh = asked->fresh && !asked->no_fresh;
  ok = ok && (asked->where || asked->dry_run || sharing_begin(ranks, &file.request, err));
  int rank_count = asked->ranks ? (int)asked->ranks : usage_ranks_in_use(&ranks->policy.usage);
  file.request.workers = (size_t)rank_count - 1;
  ok = ok && sweep_create(&runs, &file.request, file.output, err);
  if (ok && asked->where)
    puts(asked->dry_run ? "" : file.output);
  else if (ok && asked->dry_run)
    ok = asked->keys ? dry_run_keys(&runs, err) : dry_run(&runs, rank_count, err);
  else if (ok)
    *code = trainer_run(&runs, ranks);
  sweep_destroy(&runs);
  job_file_destroy(&file);
  return ok;
}

static exit_status coordinate(int size, int argc, char **argv) {
  dispatcher ranks;
  dispatcher_create(&ranks, size);
  command_line asked = {0};
  exit_status code = STATUS_OK;
  error err;
  bool ok = read_command_line(&asked, argc, argv, &err);
  console_open("dsml-train", asked.quiet);
  if (ok && asked.text_to_print)
    fputs(asked.where ? "" : asked.text_to_print, stdout);
  else if (!ok || !run_job(&asked, &ranks, &code, &err)) {
    console_note("%s", err.message);
    code = err.status;
  }
  fflush(stdout);
  dispatcher_dismiss(&ranks, code);
  dispatcher_destroy(&ranks);
  free(asked.overrides.items);
  return code;
}

static void locate(world here) {
  char *place = text_format("rank %d on %s", here.rank, world_host().text);
  console_open("dsml-train", false);
  if (here.size > 1)
    console_locate(place);
  free(place);
}

int main(int argc, char **argv) {
  guard_catch_stop_signals();
  binding_widen();
  world here;
  error err;
  exit_status code;
  if (world_join(&here, &err)) {
    locate(here);
    messages_open(here.size);
    code = here.rank ? worker_serve() : coordinate(here.size, argc, argv);
    messages_close();
  } else {
    if (!here.rank)
      fprintf(stderr, "dsml-train: %s\n", err.message);
    /* Another rank's failure would have the launcher kill this one before it has spoken. */
    code = here.rank ? STATUS_OK : err.status;
  }
  world_leave(code);
  return (int)code;
}
