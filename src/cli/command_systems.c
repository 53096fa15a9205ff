#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "model/library.h"
#include "systems/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void print_declarations(const simulator *system, const options *job) {
  printf("%s: %s\n", system->table.name, system->table.help ? system->table.help : "a plug-in");
  printf("%s, scored by a %s\n\nOptions, under [system]:\n",
         system->table.step ? "A dynamical system" : "An objective", simulator_score_name(system));
  char *keys = options_described(job, "system");
  fputs(keys, stdout);
  free(keys);
  puts(system->field_count ? "\nFields:" : "\nIts fields depend on its options.");
  for (size_t i = 0; i < system->field_count; i++) {
    const field *part = &system->fields[i];
    char *layout = layout_text(part->type, part->rank, part->shape);
    printf("  %s: %s\n      %s\n", part->name, layout, part->help);
    free(layout);
  }
}

static bool describe(const dsml_system *table, const char *name, error *err) {
  setting_list none = {0};
  options job;
  options_create(&job, &none, name, ".");
  memory_budget memory = {INFINITY, 0};
  simulator *system =
      simulator_open(table, NULL, &(simulator_request){&job, ".", &memory, true}, err);
  if (system)
    print_declarations(system, &job);
  simulator_close(system);
  options_destroy(&job);
  return system;
}

static const dsml_system *find(const char *wanted, error *err) {
  char *names = catalog_names(), *rest = names, *path = path_absolute(wanted);
  const char *name;
  while ((name = strsep(&rest, "|")) && strcasecmp(name, wanted) != 0) {
  }
  const dsml_system *table = NULL;
  if (name)
    table = catalog_named(name, err);
  else if (path_exists(path) && !strstr(wanted, ".so"))
    error_set(err, STATUS_USAGE,
              "%s is not a compiled plug-in; dsml-train JOB --dry-run shows any model's options",
              wanted);
  else if (path_exists(path))
    table = library_symbol(path, SYSTEM_SYMBOL, INFINITY, err);
  else
    error_set(err, STATUS_USAGE, "%s is neither a system nor a file; see dsml systems", wanted);
  free(names);
  free(path);
  return table;
}

static void list(void) {
  char *names = catalog_names(), *rest = names;
  for (const char *name; (name = strsep(&rest, "|"));) {
    error unloadable;
    const dsml_system *table = catalog_named(name, &unloadable);
    printf("%-16s %s\n", name, !table ? unloadable.message : table->help ? table->help : "");
  }
  free(names);
}

static bool execute(int argc, char **argv, error *err) {
  if (argc > 2)
    return FAIL(err, STATUS_USAGE, "give at most one name; see dsml systems --help");
  if (argc == 1) {
    list();
    return true;
  }
  const dsml_system *table = find(argv[1], err);
  return table && describe(table, argv[1], err);
}

const command systems_command = {
    "systems", "list the systems, or show one's options and fields",
    "Usage: dsml systems [NAME | PLUGIN.so]\n"
    "List the systems that come with dsml, or show one's options, defaults and fields.\n",
    execute};
