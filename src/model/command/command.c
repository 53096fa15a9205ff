#include "model/command/command.h"

#include "base/clock.h"
#include "base/files.h"
#include "model/bridge.h"
#include "model/command/printed_score.h"
#include "model/process/child.h"
#include "model/process/environment.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* So that a search that keeps failing cannot fill the disk. */
enum { MOST_KEPT = 1000 };
/* After a stop signal, the run ends within this time if it is going to. */
static const double stop_seconds = 2;

typedef struct {
  command_model *model;
  filling *values;
  double seed, score;
  word_list words;
  char *log;   /* the command, and what became of each try */
  char *cause; /* of the last failure */
} evaluation;

typedef enum { SCORED, FAILED, NOT_FINITE, DISTURBED, BROKEN } try_result;

static void choose_values(evaluation *self, dsml_call *call) {
  const command_model *model = self->model;
  const double *x = call->fields[0];
  self->values = allocate(model->parameter_count + OWN_PLACEHOLDERS, sizeof(filling));
  for (size_t i = 0; i < model->parameter_count; i++) {
    const dsml_parameter *named = model->parameters[i];
    double last = (double)named->choice_count - 1;
    self->values[i] = named->kind == DSML_CATEGORICAL
                          ? (filling){.text = named->choices[(size_t)fmax(0, fmin(x[i], last))]}
                          : (filling){NULL, x + i, 1, named->kind == DSML_INTEGER};
  }
  /* Positive and within 31 bits, which any generator accepts. */
  self->seed = model->uses_seed ? (double)(1 + *call->seeds(call) % (INT32_MAX - 1)) : 0;
  filling *own = self->values + model->parameter_count;
  own[PLACEHOLDER_POINT] = (filling){NULL, x, model->dimension, false};
  own[PLACEHOLDER_SEED] = (filling){NULL, &self->seed, 1, true};
  own[PLACEHOLDER_JOB_FOLDER] = (filling){.text = model->job_folder};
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
  const command_model *model = self->model;
  bool ok = true;
  for (size_t i = 0; ok && i < model->input_count; i++) {
    char *path = path_join(folder, model->inputs[i].name);
    char *text = template_fill(&model->inputs[i].contents, self->values);
    ok = file_replace(path, text, err);
    free(text);
    free(path);
  }
  for (size_t i = 0; ok && i < model->shared_count; i++) {
    const shared_file *file = &model->shared[i];
    char *path = path_join(folder, basename(file->path));
    ok = !file->linked || symlink(file->path, path) == 0 ||
         FAIL(err, STATUS_FAILED, "%s: cannot make the link: %s", path, strerror(errno));
    free(path);
  }
  return ok;
}

static bool launch(const evaluation *self, const char *folder, child *process, error *err) {
  const char *stdin_name = self->model->stdin_name;
  char *input = stdin_name ? path_join(folder, stdin_name) : NULL;
  char *output = path_join(folder, OUTPUT_FILE), *errors = path_join(folder, ERRORS_FILE);
  child_plan plan = {ROLE_SCRATCH, folder, self->words.items, input, output, errors};
  bool ok = write_inputs(self, folder, err) && child_start(process, &plan, err);
  free(input);
  free(output);
  free(errors);
  return ok;
}

/* Only the first run is checked, so that editing a script later does not end the job. */
static bool left_shared_files_alone(command_model *model, error *err) {
  for (size_t i = 0; i < model->shared_count && !model->has_run; i++) {
    const shared_file *file = &model->shared[i];
    struct stat found;
    if (stat(file->path, &found) == 0 && S_ISREG(found.st_mode) &&
        memcmp(&found.st_mtim, &file->modified, sizeof file->modified) != 0)
      return FAIL(err, STATUS_FAILED,
                  "the program changed %s, which all evaluations share. If it is an output, move "
                  "it out of the job's folder, and each evaluation will write its own",
                  file->path);
  }
  model->has_run = true;
  return true;
}

static try_result read_score(evaluation *self, const char *folder) {
  const command_model *model = self->model;
  char *path = path_join(folder, model->score_file);
  error fault;
  bool found = printed_score_read(path, model->score_label, &self->score, &fault);
  free(path);
  if (found && isfinite(self->score))
    return SCORED;
  self->cause = found ? text_format("gave the score %g", self->score)
                      : text_format("left no score in %s: %s", model->score_file, fault.message);
  return found ? NOT_FINITE : FAILED;
}

static try_result judge(evaluation *self, const char *folder, child *process, error *err) {
  bool succeeded = child_wait(process, self->model->time_limit);
  free(self->cause);
  self->cause = succeeded ? NULL : child_fate(process);
  if (process->timed_out)
    text_append(&self->cause, " of %s", duration_text(self->model->time_limit).text);
  if (process->report.disturbed)
    return DISTURBED;
  if (process->report.start_error) {
    error_set(err, STATUS_FAILED, "%s %s", self->model->words[0].fixed, self->cause);
    return BROKEN;
  }
  if (!left_shared_files_alone(self->model, err))
    return BROKEN;
  return succeeded ? read_score(self, folder) : FAILED;
}

static void log_try(evaluation *self, int64_t try_number) {
  for (size_t i = 0; try_number == 1 && i < self->words.count; i++) {
    text_append(&self->log, "%s", i ? ", " : "command = [");
    text_append_quoted(&self->log, self->words.items[i]);
  }
  text_append(&self->log, "%sTry %d %s\n", try_number == 1 ? "]\n" : "", (int)try_number,
              self->cause);
}

/* Ranks share the numbers, and mkdir gives each to one of them. */
static char *claim_place(command_model *model) {
  error unused;
  if (model->failures_seen >= MOST_KEPT || !folder_make(model->failed_folder, &unused))
    return NULL;
  while (model->failures_seen < MOST_KEPT) {
    char *place = text_format("%s/%04d", model->failed_folder, ++model->failures_seen);
    if (mkdir(place, 0777) == 0)
      return place;
    free(place);
  }
  return NULL;
}

/* mv can also move a folder to another file system. */
static bool move_folder(const char *from, const char *to) {
  if (rename(from, to) == 0)
    return true;
  char *command[] = {program_find("mv", "/bin"), "-T", (char *)from, (char *)to, NULL};
  child mover = {0};
  error unused;
  bool ok =
      command[0] &&
      child_start(&mover, &(child_plan){ROLE_PLAIN, "/", command, NULL, NULL, NULL}, &unused) &&
      child_wait(&mover, INFINITY);
  child_close(&mover);
  free(command[0]);
  return ok;
}

static void keep_failure(const evaluation *self, const char *folder) {
  bool is_first = self->model->failures_seen == 0;
  char *place = claim_place(self->model), *path = path_join(folder, FAILURE_FILE);
  error unused;
  file_replace(path, self->log, &unused);
  /* mkdtemp made it private. */
  mode_t usual = 0700;
  struct stat found;
  if (place && stat(place, &found) == 0)
    usual = found.st_mode;
  if (place && move_folder(folder, place))
    chmod(place, usual);
  if (place && is_first && self->model->failures_seen == 1)
    fprintf(stderr, "dsml: an evaluation failed, and loses: the program %s. Its files are in %s\n",
            self->cause, place);
  free(place);
  free(path);
}

static char *make_scratch(error *err) {
  const char *chosen = getenv("TMPDIR");
  char *parent = path_absolute(chosen && *chosen ? chosen : "/tmp");
  char *folder = path_join(parent, "dsml-XXXXXX");
  if (!mkdtemp(folder)) {
    error_set(err, STATUS_FAILED, "cannot make a scratch folder in %s: %s; set TMPDIR", parent,
              strerror(errno));
    free(folder);
    folder = NULL;
  }
  free(parent);
  return folder;
}

/* FAILED only where another try is due. */
static try_result run_try(evaluation *self, int64_t number, error *err) {
  char *folder = make_scratch(err);
  if (!folder)
    return BROKEN;
  child process = {0};
  try_result result =
      launch(self, folder, &process, err) ? judge(self, folder, &process, err) : BROKEN;
  if (result == FAILED || result == NOT_FINITE)
    log_try(self, number);
  if (result == NOT_FINITE || (result == FAILED && number > self->model->retries)) {
    keep_failure(self, folder);
    self->score = NAN;
    result = NOT_FINITE;
  }
  child_close(&process);
  free(folder);
  return result;
}

static int score(dsml_call *call) {
  evaluation work = {.model = (command_model *)call->model};
  choose_values(&work, call);
  fill_command(&work);
  error err;
  try_result result;
  int64_t number = 1;
  do {
    result = run_try(&work, number, &err);
    if (result == DISTURBED)
      clock_sleep(stop_seconds);
    number += result == FAILED;
  } while (result == FAILED || result == DISTURBED);
  *call->score = work.score;
  words_destroy(&work.words);
  free(work.values);
  free(work.log);
  free(work.cause);
  return result == BROKEN ? call->fail(call, "%s", err.message) : DSML_OK;
}

const bridge command_bridge = {.table = {.size = sizeof(dsml_system),
                                         .name = "the command",
                                         .score = score,
                                         .teardown = command_teardown},
                               .setup = command_setup};
