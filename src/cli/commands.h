/* The subcommands of dsml. Each is in command_NAME.c. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "base/error.h"

typedef struct {
  const char *name, *summary;
  const char *help; /* for dsml NAME --help */
  /* argv[0] is the command's name. A failure with an empty message only sets the exit status. */
  bool (*execute)(int argc, char **argv, error *err);
} command;

extern const command systems_command, check_command, export_command, status_command, replay_command;

#endif
