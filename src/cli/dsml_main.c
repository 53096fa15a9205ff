/* dsml: the tools around a run. */
#include "base/console.h"
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

static const command *const commands[] = {&systems_command, &check_command,  &status_command,
                                          &export_command,  &replay_command, NULL};

static void print_help(FILE *stream) {
  fputs("Usage: dsml COMMAND [ARGUMENT]...\n"
        "Look into systems, jobs and runs. Training itself is done by dsml-train.\n\nCommands:\n",
        stream);
  for (size_t i = 0; commands[i]; i++)
    fprintf(stream, "  %-9s  %s\n", commands[i]->name, commands[i]->summary);
  fputs("\nOptions:\n"
        "  -h, --help     print this text, or after a command its own\n"
        "      --version  print the version\n",
        stream);
}

static bool asks_for_help(const char *argument) {
  return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static exit_status run_command(const command *chosen, int argc, char **argv) {
  for (int i = 1; i < argc; i++)
    if (asks_for_help(argv[i])) {
      fputs(chosen->help, stdout);
      return STATUS_OK;
    }
  error err;
  if (chosen->execute(argc, argv, &err))
    return STATUS_OK;
  fflush(stdout);
  if (*err.message)
    console_note("%s", err.message);
  return err.status;
}

int main(int argc, char **argv) {
  console_open("dsml", false);
  if (argc < 2 || asks_for_help(argv[1])) {
    print_help(argc < 2 ? stderr : stdout);
    return argc < 2 ? STATUS_USAGE : STATUS_OK;
  }
  if (strcmp(argv[1], "--version") == 0) {
    puts("dsml " DSML_VERSION);
    return STATUS_OK;
  }
  for (size_t i = 0; commands[i]; i++)
    if (strcmp(argv[1], commands[i]->name) == 0)
      return (int)run_command(commands[i], argc - 1, argv + 1);
  console_note("unknown command %s; see dsml --help", argv[1]);
  return STATUS_USAGE;
}
