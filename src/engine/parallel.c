#include "engine/parallel.h"

#include "base/memory.h"
#include "engine/stored_run.h"
#include "format/toml.h"

#include <math.h>
#include <strings.h>

#define KEY "parallel"

bool parallel_follows_ranks(const setting_list *given) {
  const setting *found = settings_find(given, KEY);
  return found && found->value.type == VALUE_TEXT && strcasecmp(found->value.text, "ranks") == 0;
}

static size_t number_in(const setting_list *job) {
  const setting *found = job ? settings_find(job, KEY) : NULL;
  if (!found || (found->value.type != VALUE_INTEGER && found->value.type != VALUE_REAL))
    return 0;
  double number = found->value.real;
  return number >= 1 && number <= MOST_PARALLEL && number == floor(number) ? (size_t)number : 0;
}

size_t parallel_read(options *job, size_t workers) {
  if (!options_value(job, KEY, "pieces of work to keep going at once: a number, or \"ranks\""))
    return 0;
  bool follows = parallel_follows_ranks(job->given);
  size_t width = number_in(follows ? job->began_with : job->given);
  if (follows && !width)
    width = smaller(larger(workers, 1), MOST_PARALLEL);
  if (!width)
    options_reject(job, KEY, "must be a whole number from 1 to %d, or \"ranks\"", MOST_PARALLEL);
  options_resolve(job, KEY, &(setting_value){VALUE_INTEGER, (int64_t)width, (double)width});
  return width;
}

size_t parallel_stored(const char *run_folder) {
  archive stored = {0};
  setting_list job = {0};
  error unread;
  const char *text = stored_run_peek(run_folder, &stored);
  size_t width = text && toml_parse_own(text, &job, &unread) ? number_in(&job) : 0;
  settings_destroy(&job);
  archive_destroy(&stored);
  return width;
}
