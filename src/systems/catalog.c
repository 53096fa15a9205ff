#include "systems/catalog.h"

#include "base/files.h"
#include "base/text.h"
#include "model/library.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

/* Systems with dependencies of their own are plug-ins here, one NAME.so each. */
#define INSTALLED_SYSTEMS "lib/dsml/systems"

/* Those that are compiled into the programs. Each is written against the public header alone. */
extern const dsml_system ou_system, walk_system, taffy_system, wiener_system;
extern const dsml_system sphere_system, ellipsoid_system, rosenbrock_system, rastrigin_system;
static const dsml_system *const built_in_systems[] = {
    &ou_system,        &walk_system,      &taffy_system,
    &sphere_system,    &ellipsoid_system, &rosenbrock_system,
    &rastrigin_system, &wiener_system,    NULL};

char *catalog_names(void) {
  char *names = NULL;
  for (const dsml_system *const *table = built_in_systems; *table; table++)
    text_append(&names, "%s%s", names ? "|" : "", (*table)->name);
  char *pattern = path_installed(INSTALLED_SYSTEMS "/*.so");
  glob_t found = {0};
  if (glob(pattern, 0, NULL, &found) == 0)
    for (size_t i = 0; i < found.gl_pathc; i++) {
      const char *file = strrchr(found.gl_pathv[i], '/') + 1;
      text_append(&names, "|%.*s", (int)(strlen(file) - strlen(".so")), file);
    }
  globfree(&found);
  free(pattern);
  return names;
}

const dsml_system *catalog_named(const char *name, error *err) {
  for (const dsml_system *const *table = built_in_systems; *table; table++)
    if (strcmp((*table)->name, name) == 0)
      return *table;
  char *path = path_installed(INSTALLED_SYSTEMS);
  text_append(&path, "/%s.so", name);
  const dsml_system *table = library_symbol(path, SYSTEM_SYMBOL, INFINITY, err);
  free(path);
  return table;
}

static const dsml_system *find_by_name(options *job, error *err) {
  char *names = catalog_names(), *rest = names;
  const char *name = NULL;
  for (int i = options_choice(job, "system.name", names, 0, "a system that comes with dsml");
       i >= 0; i--)
    name = strsep(&rest, "|");
  const dsml_system *table = name && options_check(job, err) ? catalog_named(name, err) : NULL;
  free(names);
  return table;
}

static const dsml_system *find_in_library(options *job, error *err) {
  const char *path = options_path(job, "system.library", NULL, "a compiled plug-in");
  const dsml_system *table =
      options_check(job, err) ? library_symbol(path, SYSTEM_SYMBOL, hang_limit_of(job), err) : NULL;
  if (!table) {
    options_reject(job, "system.library", "cannot be loaded: %s", err->message);
    options_check(job, err);
  }
  return table;
}

/* The keys of which a job has exactly one. A bridge reads its own key in setup. */
static const struct {
  const char *key;
  const dsml_system *(*find)(options *, error *);
  const bridge *bridge;
  bool is_policy;
} sources[] = {
    {"system.name", find_by_name},
    {"system.library", find_in_library},
    {"system.python", .bridge = &python_bridge},
    {"system.command", .bridge = &command_bridge},
    {"system.gymnasium", .bridge = &python_bridge, .is_policy = true},
};

static void report_no_source(options *job, error *err) {
  char *keys = NULL;
  size_t count;
  const char *const *written = options_children(job, "system", &count), *meant = NULL;
  const char *about = "system";
  for (size_t i = 0; i < COUNT_OF(sources); i++) {
    const char *word = key_within(sources[i].key, "system");
    text_append(&keys, "%s%s", i ? ", " : "", word);
    for (size_t k = 0; k < count; k++)
      if (text_distance(written[k], word) <= 2) {
        about = options_key(job, "system.%s", written[k]);
        meant = sources[i].key;
      }
  }
  if (meant)
    options_reject(job, about, "is an unknown key; did you mean %s?", meant);
  else
    options_reject(job, about, "must be a table, [system], with one of the keys %s", keys);
  options_check(job, err);
  free(keys);
}

simulator *catalog_open(const simulator_request *request, error *err) {
  options *job = request->job;
  size_t chosen = COUNT_OF(sources);
  for (size_t i = 0; i < COUNT_OF(sources); i++) {
    /* The last is newer than the others, so a model may have an option of that name. */
    if (!options_has(job, sources[i].key) || (chosen < i && i + 1 == COUNT_OF(sources)))
      continue;
    if (chosen < i)
      options_reject(job, sources[i].key, "cannot stand beside %s", sources[chosen].key);
    chosen = i;
  }
  if (chosen == COUNT_OF(sources)) {
    report_no_source(job, err);
    return NULL;
  }
  if (!options_check(job, err))
    return NULL;
  const bridge *through = sources[chosen].bridge;
  const dsml_system *table = through ? &through->table : sources[chosen].find(job, err);
  simulator *opened = table ? simulator_open(table, through, request, err) : NULL;
  if (opened)
    opened->is_policy = sources[chosen].is_policy;
  return opened;
}
