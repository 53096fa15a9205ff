#include "base/console.h"
#include "base/text.h"
#include "bridges/command/folders.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/job_file.h"
#include "format/folder.h"
#include "store/failed_piece.h"

#include <dirent.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool under_gdb(const char *folder, error *err) {
  char *program = path_absolute("/proc/self/exe");
  execlp("gdb", "gdb", "-q", "-ex", "run", "--args", program, "replay", "--", folder, NULL);
  error_set(err, STATUS_FAILED, "cannot start gdb: %s", strerror(errno));
  free(program);
  return false;
}

/* In the folder, or in that of a sweep's member. NULL if there is none. */
static char *find_piece(const char *folder) {
  char *path = path_join(folder, FAILED_PIECE_FILE);
  DIR *members = opendir(folder);
  for (struct dirent *entry; members && !path_exists(path) && (entry = readdir(members));)
    if (strchr(entry->d_name, '=')) {
      free(path);
      path = text_format("%s/%s/%s", folder, entry->d_name, FAILED_PIECE_FILE);
    }
  if (members)
    closedir(members);
  if (path_exists(path))
    return path;
  free(path);
  return NULL;
}

static bool execute(int argc, char **argv, error *err) {
  static const struct option known[] = {{"gdb", no_argument, NULL, 'g'}, {0}};
  bool debug = false;
  for (int option; (option = getopt_long(argc, argv, ":", known, NULL)) != -1; debug = true)
    if (option != 'g')
      return arguments_reject(option, argv, err);
  if (argc - optind != 1)
    return FAIL(err, STATUS_USAGE, "give one run's folder; see dsml replay --help");
  const char *folder = argv[optind];
  command_keep_no_failures();
  char *path = find_piece(folder);
  bool ok = path ||
            FAIL(err, STATUS_USAGE, "%s has no %s: no piece has failed", folder, FAILED_PIECE_FILE);
  ok = ok && (debug ? under_gdb(folder, err) : piece_replay(path, err));
  if (ok)
    console_say("The piece ran to its end without a fault");
  free(path);
  return ok;
}

const command replay_command = {
    "replay", "run the piece of work that failed, in one process",
    "Usage: dsml replay RUN [--gdb]\n"
    "Run the piece of work that ended a run again, on the same state and noise, in this process.\n"
    "A crash is not caught, so any debugger or valgrind sees it.\n"
    "It loads the model and the states that the folder names, so use it only on one that you "
    "trust.\n"
    "\n"
    "Options:\n"
    "  --gdb  run it under gdb\n",
    execute};
