/* Any program as a system: command_setup.c reads the job, and command.c runs the program. */
#ifndef BRIDGES_COMMAND_MODEL_H
#define BRIDGES_COMMAND_MODEL_H

#include "base/options.h"
#include "bridges/command/printed/readings.h"
#include "bridges/command/restart.h"
#include "bridges/command/template.h"
#include "bridges/command/user_files.h"
#include "process/words.h"

#include <dsml/system.h>

/* What a scratch folder holds besides the program's own files. */
#define OUTPUT_FILE "stdout.txt"
#define ERRORS_FILE "stderr.txt"
#define FAILURE_FILE "failure.txt"

/* Placeholders are the named parameters, then these. The last is {steps} for a command with a
 * state, {totals} for one with those, and otherwise left out. Observed values follow. */
enum {
  PLACEHOLDER_POINT,
  PLACEHOLDER_SEED,
  PLACEHOLDER_JOB_FOLDER,
  PLACEHOLDER_LAST,
  OWN_PLACEHOLDERS
};

typedef struct {
  char *path, *name; /* of the template, and in the scratch folder */
  text_template contents;
} input_file;

typedef struct {
  const char *const *items;
  size_t count;
} text_list;

/* A word of the command: as it stands, or else a template. */
typedef struct {
  char *fixed;
  text_template pattern;
} command_word;

typedef struct {
  size_t dimension, parameter_count;
  const dsml_parameter *const *parameters;
  placeholder *placeholders;
  command_word *words;
  input_file *inputs;
  user_files files;
  size_t word_count, input_count;
  restart restart;
  size_t totals;
  bool may_observe;
  size_t observed_count; /* of the fields after the point, which the data fill */
  bool uses_seed, uses_steps;
  const char *job_folder, *stdin_name, *score_file;
  reading_plan readings;
  text_list success_texts, failure_texts;
  const char *output_folder;
  char *failed_folder;
  double time_limit;
  int64_t retries;
  /* No result depends on these. */
  bool has_warned_of_output, has_warned_of_folder;
  int failures_seen;
} command_model;

int command_setup(dsml_setup *host, options *job);
/* With a state, it takes so many steps. The score is NAN if the program fails. */
bool command_run(dsml_call *call, int64_t steps, double *score, error *err);
bool command_fingerprint(void *model, char **text, error *err);
void command_teardown(void *model);

#endif
