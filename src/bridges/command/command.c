#include "bridges/command/model.h"

#include "base/clock.h"
#include "base/console.h"
#include "base/files.h"
#include "bridges/command/copies.h"
#include "bridges/command/folders.h"
#include "bridges/command/printed/failures.h"
#include "bridges/command/printed/residuals.h"
#include "bridges/command/printed/text.h"
#include "bridges/command/scratch.h"
#include "model/workspace.h"
#include "process/child.h"
#include "process/environment.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* After a stop signal, the run ends within this time if it is going to. */
static const double stop_seconds = 2;

typedef struct {
  command_model *model;
  workspace *space;
  filling *values;
  double seed, steps, score;
  int32_t fate;
  word_list words;
  char *log;   /* the command, and what became of each try */
  char *cause; /* of the last failure */
} evaluation;

typedef enum { SCORED, FAILED, NOT_FINITE, DISTURBED, BROKEN } try_result;

/* A number stays one, for a format to apply to, unless only its text has all its digits. */
static filling filling_of_choice(const dsml_parameter *named, size_t index) {
  dsml_choice_type type = named->choice_types[index];
  const double *number = &named->choice_numbers[index];
  if (type == DSML_CHOICE_REAL || (type == DSML_CHOICE_INTEGER && fabs(*number) < 0x1p53))
    return (filling){NULL, number, 1, type == DSML_CHOICE_INTEGER};
  return (filling){.text = named->choices[index]};
}

static void choose_values(evaluation *self, dsml_call *call) {
  const command_model *model = self->model;
  const double *x = call->fields[0];
  self->values =
      allocate(model->parameter_count + OWN_PLACEHOLDERS + model->observed_count, sizeof(filling));
  for (size_t i = 0; i < model->parameter_count; i++) {
    const dsml_parameter *named = model->parameters[i];
    double last = (double)named->choice_count - 1;
    self->values[i] = named->kind == DSML_CATEGORICAL
                          ? filling_of_choice(named, (size_t)fmax(0, fmin(x[i], last)))
                          : (filling){NULL, x + i, 1, named->kind == DSML_INTEGER};
  }
  /* Positive and within 31 bits, which any generator accepts. */
  self->seed = model->uses_seed ? (double)(1 + *call->seeds(call) % (INT32_MAX - 1)) : 0;
  filling *own = self->values + model->parameter_count;
  own[PLACEHOLDER_POINT] = (filling){NULL, x, model->dimension, false};
  own[PLACEHOLDER_SEED] = (filling){NULL, &self->seed, 1, true};
  own[PLACEHOLDER_JOB_FOLDER] = (filling){.text = model->job_folder};
  own[PLACEHOLDER_LAST] = model->totals ? (filling){NULL, call->fields[1], model->totals, false}
                                        : (filling){NULL, &self->steps, 1, true};
  for (size_t i = 0; i < model->observed_count; i++) {
    const double *seen = call->fields[1 + i];
    own[PLACEHOLDER_LAST + i] =
        isnan(*seen) ? (filling){.text = "nan"}
                     : (filling){NULL, seen, 1, *seen == floor(*seen) && fabs(*seen) < 0x1p53};
  }
}

static void fill_command(evaluation *self) {
  for (size_t i = 0; i < self->model->word_count; i++) {
    const command_word *word = &self->model->words[i];
    char *text = word->fixed ? text_copy(word->fixed) : template_fill(&word->pattern, self->values);
    if (!template_is_vector(&word->pattern, self->model->placeholders)) {
      words_add(&self->words, text);
      continue;
    }
    char *rest = text;
    for (const char *number; (number = strsep(&rest, " "));)
      if (*number)
        words_add(&self->words, text_copy(number));
    free(text);
  }
}

static bool write_inputs(const evaluation *self, const char *folder, error *err) {
  command_model *model = self->model;
  bool ok = true;
  for (size_t i = 0; ok && i < model->input_count; i++) {
    const input_file *input = &model->inputs[i];
    char *path = path_join(folder, input->name);
    char *text = template_fill(&input->contents, self->values);
    ok = template_fits(&input->contents, self->values, input->name, err) &&
         file_replace(path, text, err);
    free(text);
    free(path);
  }
  return ok;
}

static bool launch(const evaluation *self, const char *folder, child *process, error *err) {
  const char *stdin_name = self->model->stdin_name;
  char *input = stdin_name ? path_join(folder, stdin_name) : NULL;
  char *output = path_join(folder, OUTPUT_FILE), *errors = path_join(folder, ERRORS_FILE);
  child_plan plan = {ROLE_SCRATCH, folder, self->words.items, input, output, errors};
  const restart *state = &self->model->restart;
  char *restart_folder = state->name ? path_join(folder, state->name) : NULL;
  bool ok = copies_deliver(&self->model->files, folder, err) && write_inputs(self, folder, err) &&
            (!state->name || restart_unpack(state, restart_folder, err)) &&
            child_start(process, &plan, err);
  int cause = ok ? 0 : scratch_fault(folder);
  if (cause)
    scratch_blame(cause, err);
  free(restart_folder);
  free(input);
  free(output);
  free(errors);
  return ok;
}

static bool has_printed(const evaluation *self, const char *folder, const char *text) {
  const char *score_file = self->model->score_file;
  return printed_text_is_in(folder, OUTPUT_FILE, text) ||
         printed_text_is_in(folder, ERRORS_FILE, text) ||
         (strcmp(score_file, OUTPUT_FILE) != 0 && printed_text_is_in(folder, score_file, text));
}

static bool reads_as_success(evaluation *self, const char *folder) {
  text_list bad = self->model->failure_texts, good = self->model->success_texts;
  for (size_t i = 0; i < bad.count; i++)
    if (has_printed(self, folder, bad.items[i])) {
      self->fate = FATE_FAILURE_TEXT;
      self->cause = text_format("printed \"%s\", of system.failure_text", bad.items[i]);
      return false;
    }
  for (size_t i = 0; i < good.count; i++)
    if (!has_printed(self, folder, good.items[i])) {
      self->fate = FATE_NO_SUCCESS;
      self->cause = text_format("did not print \"%s\", of system.success_text", good.items[i]);
      return false;
    }
  return true;
}

/* The program may have removed what filled the disk, and left only its complaint. */
static bool had_room(const evaluation *self, const char *folder, error *err) {
  static const char *const complaints[] = {"No space left on device", "Disk quota exceeded"};
  for (size_t i = 0; i < COUNT_OF(complaints); i++)
    if (has_printed(self, folder, complaints[i])) {
      char *parent = scratch_parent();
      error_set(err, STATUS_FAILED,
                "the program printed \"%s\". Make room in TMPDIR, which is %s, or wherever else it "
                "writes, and run the job again",
                complaints[i], parent);
      free(parent);
      return false;
    }
  return true;
}

static bool read_residuals(evaluation *self, const char *path, error *fault) {
  size_t count = self->model->readings.residual_count;
  double *residuals = allocate(count, sizeof *residuals);
  bool found = printed_residuals_read(path, count, residuals, fault);
  if (found)
    self->score = workspace_residuals(self->space, 0, residuals, count, 1);
  free(residuals);
  return found;
}

static try_result read_score(evaluation *self, const char *folder) {
  const command_model *model = self->model;
  char *path = path_join(folder, model->score_file);
  error fault;
  const char *name = "score";
  bool found = model->readings.residual_count
                   ? read_residuals(self, path, &fault)
                   : readings_score(&model->readings, path, &self->score, &name, &fault);
  free(path);
  self->fate = found ? FATE_NONE : FATE_NO_SCORE;
  if (found && isfinite(self->score))
    return SCORED;
  self->cause = found ? text_format("gave the %s %g", name, self->score)
                      : text_format("left no %s in %s: %s", name, model->score_file, fault.message);
  return found ? NOT_FINITE : FAILED;
}

static bool may_be_best(const evaluation *self) {
  const recorder *record = self->space->record;
  return record && !self->model->restart.name && !self->model->readings.has_objectives &&
         record->wanted.keep_as && recorder_cells(record) == 1 &&
         simulator_sign(self->space->system) * self->score >= record->wanted.keep_from;
}

/* A program may answer a stop signal with a partial score and a status of 0, a moment before the
 * signal reaches its keeper. That score would stay in the journal, and matters most if it wins. */
static bool is_spoilt(const evaluation *self, const child *process, double seconds) {
  bool may_win = self->model->readings.has_objectives || may_be_best(self);
  return child_is_disturbed_within(process, fmin(may_win ? seconds : seconds / 100, 0.025));
}

static try_result judge(evaluation *self, const char *folder, child *process, error *err) {
  double began = clock_now();
  process->look = scratch_fault;
  process->place = folder;
  bool succeeded = child_wait(process, self->model->time_limit);
  int disk_fault = process->seen ? process->seen : scratch_fault(folder);
  free(self->cause);
  self->cause = succeeded ? NULL : child_fate(process);
  if (process->timed_out)
    text_append(&self->cause, " of %s", duration_text(self->model->time_limit).text);
  int status = process->report.status;
  self->fate = process->timed_out    ? FATE_TIME_LIMIT
               : WIFSIGNALED(status) ? FATE_SIGNAL + WTERMSIG(status)
                                     : FATE_EXIT + WEXITSTATUS(status);
  if ((!succeeded || process->report.disturbed) && child_was_interrupted()) {
    error_set(err, STATUS_FAILED, "it was stopped");
    return BROKEN;
  }
  if (process->report.disturbed)
    return DISTURBED;
  if (process->report.start_error) {
    error_set(err, STATUS_FAILED, "%s %s", self->model->words[0].fixed, self->cause);
    return BROKEN;
  }
  /* With no room, even a good status may go with a score that is cut short. */
  if (disk_fault ? !scratch_blame(disk_fault, err)
                 : !user_files_are_intact(&self->model->files, err))
    return BROKEN;
  try_result result =
      succeeded && reads_as_success(self, folder) ? read_score(self, folder) : FAILED;
  if (result != SCORED && !had_room(self, folder, err))
    return BROKEN;
  return succeeded && is_spoilt(self, process, clock_now() - began) ? DISTURBED : result;
}

static void log_try(evaluation *self, int64_t try_number) {
  for (size_t i = 0; try_number == 1 && i < self->words.count; i++) {
    text_append(&self->log, "%s", i ? ", " : "command = [");
    text_append_quoted(&self->log, self->words.items[i]);
  }
  text_append(&self->log, "%sTry %d %s\n", try_number == 1 ? "]\n" : "", (int)try_number,
              self->cause);
}

static void take_output(void *space, const char *name, double value) {
  workspace_output(space, 0, name, value);
}

static void read_outputs(evaluation *self, const char *folder) {
  command_model *model = self->model;
  char *path = path_join(folder, model->score_file);
  error fault;
  if (!readings_outputs(&model->readings, path, take_output, self->space, &fault) &&
      isfinite(self->score) && !model->has_warned_of_output) {
    console_note("an output is missing from %s, and is recorded as NaN: %s", model->score_file,
                 fault.message);
    model->has_warned_of_output = true;
  }
  free(path);
}

/* Unless the job itself says what tells a good run from a bad one. */
static void count_failure_lines(evaluation *self, const char *folder) {
  const command_model *model = self->model;
  if (model->failure_texts.count || model->success_texts.count || !isfinite(self->score) ||
      model->restart.name)
    return;
  const char *const names[] = {OUTPUT_FILE, ERRORS_FILE, model->score_file};
  size_t count = COUNT_OF(names) - (strcmp(model->score_file, OUTPUT_FILE) == 0);
  size_t lines = printed_failures_count(folder, names, count);
  if (lines)
    workspace_output(self->space, 0, FAILURE_OUTPUT, (double)lines);
}

/* After the last try. */
static void conclude(evaluation *self, const char *folder) {
  recorder *record = self->space->record;
  read_outputs(self, folder);
  count_failure_lines(self, folder);
  if (record && record->wanted.timed && !self->model->restart.name)
    record->fates[workspace_cell(self->space, 0)] = self->fate;
  if (!isfinite(self->score))
    command_keep_failure(self->model, folder, self->log, self->cause);
  else if (record && may_be_best(self))
    record->found.kept = command_keep_best(self->model, folder, record->wanted.keep_as);
}

static bool take_state(const evaluation *self, const char *folder, error *err) {
  restart *state = &self->model->restart;
  bool is_lost = !isfinite(self->score);
  char *path = is_lost ? NULL : path_join(folder, state->name);
  bool ok = restart_pack(state, path, self->score, is_lost, err);
  free(path);
  return ok;
}

/* FAILED only where another try is due. */
static try_result run_try(evaluation *self, int64_t number, error *err) {
  char *folder = scratch_make(err);
  if (!folder)
    return BROKEN;
  child process = {0};
  try_result result =
      launch(self, folder, &process, err) ? judge(self, folder, &process, err) : BROKEN;
  if (result == FAILED || result == NOT_FINITE)
    log_try(self, number);
  if (result == NOT_FINITE || (result == FAILED && number > self->model->retries)) {
    self->score = NAN;
    result = NOT_FINITE;
  }
  if ((result == SCORED || result == NOT_FINITE) && self->model->restart.name &&
      !take_state(self, folder, err))
    result = BROKEN;
  if (result == SCORED || result == NOT_FINITE)
    conclude(self, folder);
  child_close(&process);
  free(folder);
  return result;
}

bool command_run(dsml_call *call, int64_t steps, double *score, error *err) {
  evaluation work = {(command_model *)call->model, workspace_of(call), .steps = (double)steps};
  choose_values(&work, call);
  fill_command(&work);
  try_result result;
  int64_t number = 1;
  do {
    result = run_try(&work, number, err);
    if (result == DISTURBED)
      clock_sleep(stop_seconds);
    number += result == FAILED;
  } while (result == FAILED || result == DISTURBED);
  *score = work.score;
  words_destroy(&work.words);
  free(work.values);
  free(work.log);
  free(work.cause);
  return result != BROKEN;
}
