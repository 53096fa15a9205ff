#include "library/large.h"

#include "engine/stored_run.h"
#include "format/toml.h"
#include "library/caller.h"
#include "model/load.h"
#include "optimise/isotropic/settings.h"

#include <string.h>

bool job_is_large(const char *text, const char *folder, const void *start, int traits) {
  setting_list given = {0}, began_with = {0};
  archive stored = {0};
  error ignored; /* opening the job will report it */
  bool is_parsed = toml_parse(text, strlen(text), "", &given, &ignored);
  options keys;
  options_create(&keys, &given, "", ".");
  const char *earlier = folder ? stored_run_peek(folder, &stored) : NULL;
  if (earlier && toml_parse_own(earlier, &began_with, &ignored))
    keys.began_with = &began_with;
  simulator_request request = {&keys, ".", &(memory_budget){.limit = INFINITY}};
  simulator *system =
      is_parsed && options_has(&keys, "cns") ? caller_open(&request, &ignored) : NULL;
  if (system) {
    system->takes_rng = traits & DSML_TAKES_SEEDS;
    system->is_network = traits & DSML_IS_NETWORK;
  }
  bool is_large = system && isotropic_takes_from(system, &keys, start);
  simulator_close(system);
  options_destroy(&keys);
  settings_destroy(&began_with);
  settings_destroy(&given);
  archive_destroy(&stored);
  return is_large;
}
