#include "bridges/command/printed/readings.h"

#include "base/memory.h"
#include "base/text.h"
#include "bridges/command/printed/columns.h"
#include "bridges/command/printed/score.h"
#include "model/recorder.h"
#include "space/observed.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LABEL_KEY "system.score_label"
#define COLUMNS_KEY "system.columns"
#define OUTPUTS_KEY "system.outputs"
#define RESIDUALS_KEY "system.residuals"

/* A label without the marks that lead to its number. */
static const char *name_of(options *job, const char *label) {
  const char *name = label + strspn(label, " \t\"");
  size_t length = strlen(name);
  while (length && strchr(" \t:=\"", name[length - 1]))
    length--;
  name = options_key(job, "%.*s", (int)length, name);
  return strcasecmp(name, COST_OUTPUT) == 0 ? COST_OUTPUT : name;
}

static reading *find_output(const reading_plan *self, const char *name) {
  for (size_t i = 0; i < self->output_count; i++)
    if (strcasecmp(self->outputs[i].name, name) == 0)
      return &self->outputs[i];
  return NULL;
}

static void add_output(reading_plan *self, options *job, const char *key, reading output) {
  const reading *earlier = find_output(self, output.name);
  if (self->output_count == MOST_OUTPUTS)
    options_reject(job, key, "lists more than the limit of %d", MOST_OUTPUTS);
  if (earlier && !earlier->label != !output.label)
    options_reject(job, key, "lists \"%s\", which is one of " COLUMNS_KEY, output.name);
  else if (earlier)
    options_reject(job, key, "lists \"%s\" twice", output.name);
  *APPEND(self->outputs, self->output_count) = output;
}

static void plan_columns(reading_plan *self, options *job) {
  const char *const *names = options_texts(job, COLUMNS_KEY, &self->column_count,
                                           "names for the numbers on the last line, in order");
  const char *scored = *self->score.label ? name_of(job, self->score.label) : self->score.name;
  for (size_t i = 0; i < self->column_count && !job->failed; i++) {
    reading column = {name_of(job, names[i]), NULL, i};
    if (self->has_objectives || strcasecmp(column.name, scored) != 0) {
      if (!self->has_objectives && strcasecmp(column.name, self->score.name) == 0)
        options_reject(job, COLUMNS_KEY, "names \"%s\", but " LABEL_KEY " says that is \"%s\"",
                       column.name, scored);
      if (*column.name)
        add_output(self, job, COLUMNS_KEY, column);
    } else if (self->score.label) {
      self->score = (reading){self->score.name, NULL, i};
    } else {
      options_reject(job, COLUMNS_KEY, "lists \"%s\" twice", column.name);
    }
  }
  if (self->column_count && !self->has_objectives && self->score.label && !*self->score.label)
    options_reject(job, COLUMNS_KEY,
                   "must call one of its numbers \"%s\", unless " LABEL_KEY " names the score",
                   scored);
}

static void plan_labels(reading_plan *self, options *job) {
  size_t count;
  const char *const *labels =
      options_texts(job, OUTPUTS_KEY, &count, "the labels of further numbers to record");
  for (size_t i = 0; i < count && !job->failed; i++) {
    const char *name = name_of(job, labels[i]);
    if (!*name || (!self->has_objectives && strcasecmp(name, self->score.name) == 0))
      options_reject(job, OUTPUTS_KEY,
                     "must list further labels, not \"%s\"; the score's is " LABEL_KEY, labels[i]);
    add_output(self, job, OUTPUTS_KEY, (reading){name, labels[i]});
  }
}

/* An objective keeps the job's spelling. Without columns, its name is its label unless
 * system.outputs has another. */
static void plan_objective(reading_plan *self, options *job, const char *name) {
  const char *key = options_key(job, "objectives.%s", name);
  if (!find_output(self, name) && self->column_count)
    options_reject(job, key, "is not one of " COLUMNS_KEY " or " OUTPUTS_KEY);
  if (!find_output(self, name))
    add_output(self, job, key, (reading){name, name});
  reading *found = find_output(self, name);
  if (found->is_objective)
    options_reject(job, key, "is another objective's name too, since labels are blind to case");
  found->name = name;
  found->is_objective = true;
}

static void plan_constraints(reading_plan *self, options *job) {
  size_t count;
  const char *const *names = options_children(job, "constraints", &count);
  for (size_t i = 0; i < count && !job->failed; i++)
    if (!find_output(self, names[i]) && strcmp(names[i], FAILURE_OUTPUT) != 0 &&
        (self->has_objectives || strcasecmp(names[i], self->score.name) != 0))
      add_output(self, job, "constraints", (reading){names[i], names[i]});
}

void readings_plan(reading_plan *self, options *job, const dsml_setup *host,
                   const objective_list *objectives) {
  *self = (reading_plan){.has_objectives = objectives->count > 0};
  self->score = (reading){
      host->sense == DSML_LOSS ? "loss" : "reward",
      options_text(job, LABEL_KEY, "", "the text before the score, or the name of its column")};
  size_t observed;
  free(observed_read(job, &observed));
  self->residual_count =
      (size_t)options_integer(job, RESIDUALS_KEY, (int64_t)observed, 1, MOST_RESIDUALS,
                              "how many residuals it prints in place of a score");
  bool has_label = *self->score.label, has_columns = options_has(job, COLUMNS_KEY);
  if (self->has_objectives && (has_label || self->residual_count))
    options_reject(job, has_label ? LABEL_KEY : RESIDUALS_KEY,
                   "cannot stand beside [objectives], which take the place of a score");
  if (self->residual_count && (has_label || has_columns || host->sense != DSML_LOSS))
    options_reject(job,
                   has_label     ? LABEL_KEY
                   : has_columns ? COLUMNS_KEY
                                 : "system.sense",
                   "cannot stand beside " RESIDUALS_KEY ", whose squares sum to the loss");
  plan_columns(self, job);
  plan_labels(self, job);
  for (size_t i = 0; i < objectives->count && !job->failed; i++)
    plan_objective(self, job, objectives->names[i]);
  if (host->is_objective)
    plan_constraints(self, job);
}

void readings_destroy(reading_plan *self) {
  free(self->outputs);
}

/* A score file, read once for all its numbers. */
typedef struct {
  char *memory;
  printed_tail tail;
  double *columns; /* NULL if they are not there */
  error fault;     /* why there is no memory, or else no columns */
} score_file;

static void file_open(score_file *self, const reading_plan *plan, const char *path) {
  self->memory = printed_tail_read(&self->tail, path, &self->fault);
  self->columns = allocate(plan->column_count, sizeof(double));
  if (!self->memory || !plan->column_count ||
      !printed_columns_parse(&self->tail, plan->column_count, self->columns, &self->fault)) {
    free(self->columns);
    self->columns = NULL;
  }
}

static void file_close(score_file *self) {
  free(self->columns);
  free(self->memory);
}

static bool file_number(const score_file *self, const reading *wanted, double *value, error *err) {
  if (self->memory && wanted->label)
    return printed_score_parse(&self->tail, wanted->label, value, err);
  if (!self->columns)
    return FAIL(err, STATUS_FAILED, "%s", self->fault.message);
  *value = self->columns[wanted->column];
  return true;
}

static bool read_objectives(const reading_plan *self, const score_file *file, double *score,
                            const char **name, error *err) {
  *score = 0;
  for (size_t i = 0; i < self->output_count && *score == 0; i++) {
    const reading *each = &self->outputs[i];
    double value = 0;
    error fault;
    *name = each->name;
    if (each->is_objective && !file_number(file, each, &value, &fault)) {
      bool has_bare_line =
          file->memory && !self->column_count && printed_columns_count(&file->tail) > 1;
      return FAIL(err, STATUS_FAILED, "%s%s", fault.message,
                  has_bare_line ? "; to read its last line's numbers, name them in " COLUMNS_KEY
                                : "");
    }
    *score = isfinite(value) ? 0 : value;
  }
  return true;
}

bool readings_score(const reading_plan *self, const char *path, double *score, const char **name,
                    error *err) {
  score_file file;
  file_open(&file, self, path);
  *name = "score";
  bool ok = self->has_objectives ? read_objectives(self, &file, score, name, err)
                                 : file_number(&file, &self->score, score, err);
  file_close(&file);
  return ok;
}

bool readings_outputs(const reading_plan *self, const char *path,
                      void (*take)(void *context, const char *name, double value), void *context,
                      error *err) {
  if (!self->output_count)
    return true;
  score_file file;
  file_open(&file, self, path);
  bool ok = true;
  for (size_t i = 0; i < self->output_count; i++) {
    double value;
    error later;
    if (file_number(&file, &self->outputs[i], &value, ok ? err : &later))
      take(context, self->outputs[i].name, value);
    else
      ok = false;
  }
  file_close(&file);
  return ok;
}
