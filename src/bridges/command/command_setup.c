#include "base/files.h"
#include "base/text.h"
#include "bridges/command/copies.h"
#include "bridges/command/format_check.h"
#include "bridges/command/model.h"
#include "model/point.h"
#include "model/recorder.h"
#include "model/setup.h"
#include "process/environment.h"
#include "space/parameters.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define COMMAND_KEY "system.command"
#define TEMPLATE_KEY "system.template"
#define FILES_KEY "system.files"
#define STATE_KEY "system.state"
#define COPY_KEY "system.copy_megabytes"

enum { LARGEST_TEMPLATE = 16000000, MOST_OBSERVED = 100 };

static size_t placeholder_count(const command_model *self) {
  return self->parameter_count + OWN_PLACEHOLDERS - (!self->restart.name && !self->totals) +
         self->observed_count;
}

static bool is_always_number(const dsml_parameter *named) {
  for (size_t i = 0; i < named->choice_count; i++)
    if (named->choice_types[i] == DSML_CHOICE_TEXT || named->choice_types[i] == DSML_CHOICE_FLAG)
      return false;
  return true;
}

static void list_placeholders(command_model *self) {
  self->placeholders = allocate(self->parameter_count + OWN_PLACEHOLDERS, sizeof(placeholder));
  for (size_t i = 0; i < self->parameter_count; i++)
    self->placeholders[i] =
        (placeholder){self->parameters[i]->name, is_always_number(self->parameters[i]), 0};
  placeholder *own = self->placeholders + self->parameter_count;
  own[PLACEHOLDER_POINT] = (placeholder){"x", true, self->dimension};
  own[PLACEHOLDER_SEED] = (placeholder){"seed", true, 0};
  own[PLACEHOLDER_JOB_FOLDER] = (placeholder){"job_folder", false, 0};
  own[PLACEHOLDER_LAST] = (placeholder){self->totals ? TOTALS : "steps", true, self->totals};
}

/* For an algorithm with observations, a placeholder that is no parameter comes from the data. */
static void list_observed(command_model *self, options *job, const char *text) {
  char *name;
  while (self->may_observe && !self->restart.name && !self->totals &&
         self->observed_count < MOST_OBSERVED &&
         (name = template_unknown_name(text, self->placeholders, placeholder_count(self)))) {
    self->placeholders =
        reallocate(self->placeholders, placeholder_count(self) + 1, sizeof(placeholder));
    self->placeholders[placeholder_count(self)] =
        (placeholder){options_key(job, "%s", name), true, 0};
    self->observed_count++;
    free(name);
  }
}

static bool is_in_scratch(const command_model *self, const char *name) {
  bool found =
      !strcmp(name, OUTPUT_FILE) || !strcmp(name, ERRORS_FILE) || !strcmp(name, FAILURE_FILE);
  for (size_t i = 0; i < self->input_count; i++)
    found |= strcmp(name, self->inputs[i].name) == 0;
  return found || user_files_find(&self->files, name);
}

static void check_name_is_free(const command_model *self, options *job, const char *key,
                               const char *name) {
  if (!*name || !strcmp(name, ".") || !strcmp(name, ".."))
    options_reject(job, key, "must list files by their names");
  else if (is_in_scratch(self, name))
    options_reject(job, key, "would put a second %s in the scratch folder", name);
}

static char *filled_name(const char *path) {
  static const char *const endings[] = {".template", ".tmpl", ".tpl"};
  char *name = text_copy(basename(path)), *dot = strrchr(name, '.');
  for (size_t i = 0; dot && dot > name && i < COUNT_OF(endings); i++)
    if (strcasecmp(dot, endings[i]) == 0)
      *dot = '\0';
  return name;
}

/* The program gets the same file however the template was saved. Works in place. */
static const char *as_unix_text(char *text) {
  char *end = text;
  for (const char *c = text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0); *c; c++)
    if (*c != '\r')
      *end++ = *c;
    else if (c[1] != '\n')
      *end++ = '\n';
  *end = '\0';
  return text;
}

static void add_input(command_model *self, options *job, const char *written) {
  char *path = path_join(job->folder, written), *name = filled_name(path);
  check_name_is_free(self, job, TEMPLATE_KEY, name);
  input_file *input = APPEND(self->inputs, self->input_count);
  *input = (input_file){path, name};
  error err;
  size_t size, line;
  char *text = file_read(path, LARGEST_TEMPLATE, &size, &err);
  list_observed(self, job, text ? text : "");
  if (!text)
    options_reject(job, TEMPLATE_KEY, "cannot be read: %s", err.message);
  else if (strlen(text) < size)
    options_reject(job, TEMPLATE_KEY, "is not plain text: if %s is UTF-16, save it as UTF-8", path);
  else if (!template_parse(&input->contents, as_unix_text(text), self->placeholders,
                           placeholder_count(self), &line, &err))
    options_reject(job, TEMPLATE_KEY, "has a fault: %s:%zu: %s", written, line, err.message);
  template_find_columns(&input->contents);
  formats_check(self, &input->contents, written, job);
  free(text);
}

static void read_templates(command_model *self, options *job) {
  size_t count;
  const char *const *written = options_texts(job, TEMPLATE_KEY, &count,
                                             "input files with placeholders, of up to 16 MB each");
  for (size_t i = 0; i < count && !job->failed; i++)
    add_input(self, job, written[i]);
}

static const char *without_dot(const char *path) {
  return strncmp(path, "./", 2) == 0 ? path + 2 : path;
}

static void read_files(command_model *self, options *job) {
  size_t count;
  const char *const *written = options_texts(
      job, FILES_KEY, &count, "files and folders of which each evaluation gets its own copy");
  self->files = (user_files){
      .copy_limit =
          1e6 *
          options_real(job, COPY_KEY, NAN, 0, 1e9,
                       "how much of files a rank copies, while the rest is linked; by default 256"),
      .score_file = without_dot(self->score_file),
      .output_folder = self->output_folder};
  for (size_t i = 0; i < count && !job->failed; i++) {
    char *path = path_join(job->folder, written[i]);
    for (char *last = strchr(path, '\0') - 1; last > path && *last == '/'; last--)
      *last = '\0';
    check_name_is_free(self, job, FILES_KEY, basename(path));
    if (strcmp(basename(path), self->files.score_file) == 0)
      options_reject(job, FILES_KEY,
                     "lists the score file, which all evaluations would then share");
    error err;
    if (!job->failed && !user_files_add(&self->files, path, &err))
      options_reject(job, FILES_KEY, "cannot be read: %s", err.message);
    free(path);
  }
}

static void plan_files(command_model *self, options *job) {
  const user_file *exposed = user_files_plan(&self->files);
  if (exposed && isnan(self->files.copy_limit))
    options_warn(job,
                 "%s is too large to copy, so all evaluations share it, and the program must only "
                 "read it; make it read-only, or set " COPY_KEY,
                 exposed->path);
}

/* The name that the copy of a file beside the job has in the scratch folder, or NULL. */
static char *name_of_copy(const command_model *self, const char *word) {
  char *path = path_join(self->job_folder, word), *real = path_absolute(path), *name = NULL;
  for (size_t i = 0; !name && i < self->files.count; i++) {
    const user_file *item = &self->files.items[i];
    if (item->way != GIVEN_AS_COPY && item->way != GIVEN_AS_FOLDER)
      continue;
    char *other = path_absolute(item->path);
    if (strcmp(real, other) == 0)
      name = text_format("./%s", item->name);
    free(other);
  }
  free(real);
  free(path);
  return name;
}

/* As in ["python3", "simulate.py"]: paths in a job are relative to the job file. */
static char *file_beside_job(command_model *self, const char *word) {
  const char *name = without_dot(word);
  size_t own = self->restart.name ? strlen(self->restart.name) : 0;
  if (own && strncmp(name, self->restart.name, own) == 0 && name[own] == '/')
    return NULL;
  if (*word == '/' || !strpbrk(word, "./") || strcmp(name, self->files.score_file) == 0 ||
      (is_in_scratch(self, name) && !strstr(name, "/../")))
    return NULL;
  char *path = path_join(self->job_folder, name);
  struct stat found;
  bool is_file = stat(path, &found) == 0 && S_ISREG(found.st_mode);
  char *copy = is_file ? name_of_copy(self, name) : NULL;
  if (is_file && !copy) {
    user_files_add_argument(&self->files, path);
    return path;
  }
  free(path);
  return copy;
}

/* A program within one of system.files runs from the copy, in case it writes beside itself. */
static char *find_program(const command_model *self, options *job, const char *written) {
  char *path = program_find(written, job->folder);
  char *copy = path ? name_of_copy(self, path) : NULL;
  if (!copy)
    return path;
  free(path);
  return copy;
}

static void add_word(command_model *self, options *job, const char *written) {
  command_word *word = APPEND(self->words, self->word_count);
  *word = (command_word){0};
  size_t line;
  error err;
  list_observed(self, job, self->word_count > 1 ? written : "");
  if (self->word_count == 1) {
    word->fixed = find_program(self, job, written);
    if (!word->fixed)
      options_reject(job, COMMAND_KEY, "cannot be run: %s: %s%s", written, strerror(errno),
                     strchr(written, ' ') ? "; no shell splits it, so list each word by itself, "
                                            "as in [\"./simulate\", \"{rate}\"]"
                                          : "");
  } else if (!(word->fixed = file_beside_job(self, written)) &&
             !template_parse(&word->pattern, written, self->placeholders, placeholder_count(self),
                             &line, &err)) {
    options_reject(job, COMMAND_KEY, "has a fault: %s", err.message);
  }
  formats_check(self, &word->pattern, NULL, job);
}

static bool is_used(const command_model *self, size_t index) {
  bool used = false;
  for (size_t i = 0; i < self->word_count; i++)
    used |= template_uses(&self->words[i].pattern, index);
  for (size_t i = 0; i < self->input_count; i++)
    used |= template_uses(&self->inputs[i].contents, index);
  return used;
}

/* A parameter that the program never sees is a slip, which would be searched in vain. */
static void check_all_used(const command_model *self, options *job) {
  if (is_used(self, self->parameter_count + PLACEHOLDER_POINT)) {
    for (size_t i = 0; i < self->parameter_count; i++)
      parameters_warn_of_indices(self->parameters + i, !is_used(self, i), job, "{x}");
    return;
  }
  if (!self->parameter_count && !self->restart.name)
    options_reject(job, COMMAND_KEY, "never passes the point on; write {x} in it or in a template");
  for (size_t i = 0; i < self->parameter_count; i++) {
    const char *name = self->parameters[i]->name;
    if (!is_used(self, i))
      options_reject(job, options_key(job, "parameters.%s", name),
                     "never reaches the program; write {%s} in the command or in a template", name);
  }
}

static text_list read_signs(options *job, const char *key, const char *help) {
  text_list signs;
  signs.items = options_texts(job, key, &signs.count, help);
  for (size_t i = 0; i < signs.count; i++)
    if (!*signs.items[i])
      options_reject(job, key, "must not be empty, since every run would have it");
  return signs;
}

static void read_rules(command_model *self, dsml_setup *host, options *job) {
  host->sense = options_choice(job, "system.sense", "reward|loss", DSML_LOSS, "what the score is");
  self->score_file =
      options_text(job, "system.score_file", OUTPUT_FILE,
                   "where in the scratch folder the score is; stdout.txt is the standard output");
  readings_plan(&self->readings, job, host, &setup_target(host)->objectives);
  host->has_residuals = self->readings.residual_count > 0;
  self->success_texts =
      read_signs(job, "system.success_text", "texts, all of which a good run prints");
  self->failure_texts =
      read_signs(job, "system.failure_text", "texts, any of which marks a bad run");
  self->stdin_name =
      options_text(job, "system.stdin", NULL, "the template or file to give as standard input");
  self->time_limit =
      options_duration(job, "system.time_limit", "1h", "the time that one try may take");
  self->retries =
      options_integer(job, "system.retries", 1, 0, 100, "further tries after a failure");
  if (self->time_limit <= 0)
    options_reject(job, "system.time_limit", "must be above 0");
  if (!*self->score_file || *self->score_file == '/' || strstr(self->score_file, "../"))
    options_reject(job, "system.score_file", "must lie within the scratch folder, as out.txt does");
}

static void read_kind(command_model *self, dsml_setup *host, options *job) {
  self->restart = (restart){
      options_text(job, STATE_KEY, NULL, "the restart folder of a program that takes steps"), -1,
      -1};
  self->totals = (size_t)options_integer(job, "system." TOTALS, 0, 1, MOST_TOTALS,
                                         "how many sums the evaluations share");
  host->is_objective = !self->restart.name;
  host->max_steps = INT32_MAX;
  self->dimension = self->restart.name ? self->parameter_count : point_dimension(host, job, 0);
}

static void check_state(const command_model *self, options *job) {
  const char *name = self->restart.name;
  if (!*name || strchr(name, '/') || !strcmp(name, ".") || !strcmp(name, ".."))
    options_reject(job, STATE_KEY, "must be a folder's name, without a slash");
  else
    check_name_is_free(self, job, STATE_KEY, name);
  bool has_labels = options_has(job, "system.outputs");
  if (self->readings.output_count && !has_labels)
    options_reject(job, "system.columns",
                   "can name only the score beside " STATE_KEY
                   "; write \"\" for each other number");
  if (self->readings.output_count || self->totals)
    options_reject(job, self->totals ? "system." TOTALS : "system.outputs",
                   "cannot stand beside " STATE_KEY);
}

int command_setup(dsml_setup *host, options *job) {
  command_model *self = host->model = allocate(1, sizeof *self);
  *self = (command_model){.parameter_count = host->parameter_count,
                          .parameters = host->parameters,
                          .may_observe = setup_target(host)->needs.observations,
                          .job_folder = host->job_folder,
                          .output_folder = host->output_folder,
                          .failed_folder = path_join(host->output_folder, "failed")};
  size_t count;
  const char *const *words = options_texts(
      job, COMMAND_KEY, &count, "a program and its arguments, one text each; no shell reads them");
  if (!count)
    options_reject(job, COMMAND_KEY, "must name a program");
  read_kind(self, host, job);
  list_placeholders(self);
  read_rules(self, host, job);
  read_templates(self, job);
  read_files(self, job);
  /* What follows would otherwise be blamed for a misspelt key. */
  error unknown;
  if (!options_finish(job, "system", &unknown))
    return DSML_OK;
  if (self->stdin_name && !is_in_scratch(self, self->stdin_name))
    options_reject(job, "system.stdin",
                   "must be the name that a template or one of system.files "
                   "has in the scratch folder");
  if (self->restart.name)
    check_state(self, job);
  for (size_t i = 0; i < count && !job->failed; i++)
    add_word(self, job, words[i]);
  plan_files(self, job);
  check_all_used(self, job);
  self->uses_seed = is_used(self, self->parameter_count + PLACEHOLDER_SEED);
  self->uses_steps = self->restart.name && is_used(self, self->parameter_count + PLACEHOLDER_LAST);
  if (!self->restart.name)
    host->field(host, "x", DSML_F64, 1, &self->dimension, "the point");
  for (size_t i = placeholder_count(self) - self->observed_count; i < placeholder_count(self); i++)
    host->field(host, self->placeholders[i].name, DSML_F64, 0, NULL, "from the data");
  if (self->totals)
    host->totals(host, self->totals);
  return DSML_OK;
}

void command_teardown(void *model) {
  command_model *self = model;
  for (size_t i = 0; i < self->word_count; i++) {
    free(self->words[i].fixed);
    template_destroy(&self->words[i].pattern);
  }
  for (size_t i = 0; i < self->input_count; i++) {
    free(self->inputs[i].path);
    free(self->inputs[i].name);
    template_destroy(&self->inputs[i].contents);
  }
  restart_close(&self->restart);
  copies_release(&self->files);
  user_files_destroy(&self->files);
  readings_destroy(&self->readings);
  free(self->words);
  free(self->inputs);
  free(self->placeholders);
  free(self->failed_folder);
  free(self);
}
