/* Setup takes two exchanges. LOAD imports the file and lists the options that it takes. BUILD
 * hands over their values, and the reply describes the functions and the fields. */
#include "base/archive.h"
#include "base/files.h"
#include "base/text.h"
#include "bridges/python/python.h"
#include "model/lineage.h"
#include "model/point.h"
#include "model/setup.h"
#include "process/environment.h"
#include "space/observed.h"
#include "space/parameters.h"

#include <errno.h>
#include <string.h>

enum { MOST_LANES = 1 << 16 };

/* In the order of the runner's OPTION_KINDS. */
typedef enum { ANY, FLAG, INTEGER, REAL, TEXT, PATH, REALS, TEXTS } option_kind;
/* What an argument is when the job does not give it. One of an objective's that has no default
 * can be observed: it becomes a field, which [inference] fills from its data. */
typedef enum { DEFAULT_NONE, DEFAULT_OBSERVED, DEFAULT_UNWRITABLE, DEFAULT_WRITTEN } default_kind;
enum { FROM_DEFAULT, FROM_JOB, FROM_DATA };

static const char option_help[] = "an argument of the model";

static char *find_interpreter(options *job, const char *model_key) {
  const char *key = "system.interpreter", *environment = getenv("VIRTUAL_ENV");
  const char *name = options_text(
      job, key, NULL, "the Python to use; by default the active virtual environment's, or python3");
  /* Before the PATH, to the front of which mpirun may add /usr/bin. */
  char *found =
      !name && environment && *environment ? program_find("bin/python", environment) : NULL;
  if (!found)
    found = program_find(name ? name : "python3", job->folder);
  if (!found && name)
    options_reject(job, key, "cannot be run: %s: %s", name, strerror(errno));
  else if (!found)
    options_reject(job, model_key, "needs python3 on the PATH, or %s", key);
  return found;
}

static void add_texts(message *request, const char *const *texts, size_t count) {
  message_add_integer(request, (int64_t)count);
  for (size_t i = 0; i < count; i++)
    message_add_word(request, texts[i]);
}

static void add_conditions(message *request, const parameter *own) {
  message_add_integer(request, (int64_t)own->condition_count);
  for (size_t i = 0; i < own->condition_count; i++) {
    message_add_integer(request, (int64_t)own->conditions[i].position);
    message_add_integer(request, (int64_t)own->conditions[i].count);
    for (size_t k = 0; k < own->conditions[i].count; k++)
      message_add_integer(request, own->conditions[i].allows[k]);
  }
}

static bool load(python_model *self, const dsml_setup *host, const options *job, const char *path,
                 error *err) {
  const simulator *target = setup_target(host);
  message *request = &self->request;
  message_begin(request, (message_header){.kind = MESSAGE_LOAD});
  message_add_word(request, path);
  message_add_integer(request, target->lineage.has_parameters);
  message_add_integer(request, options_has(job, "posterior"));
  message_add_integer(request, options_has(job, OBSERVED_KEY));
  add_texts(request, target->objectives.names, target->objectives.count);
  message_add_integer(request, (int64_t)host->parameter_count);
  for (size_t i = 0; i < host->parameter_count; i++) {
    const dsml_parameter *named = host->parameters[i];
    message_add_word(request, named->name);
    message_add_integer(request, named->kind);
    add_texts(request, named->choices, named->choice_count);
    message_add_integer(request, (int64_t)named->choice_count);
    for (size_t c = 0; c < named->choice_count; c++)
      message_add_integer(request, named->choice_types[c]);
    add_conditions(request, (const parameter *)named);
  }
  return python_exchange(self, err);
}

static option_kind kind_of(const setting_value *given) {
  if (given->type == VALUE_LIST)
    return given->count && given->items[0].type == VALUE_TEXT ? TEXTS : REALS;
  return given->type == VALUE_FLAG      ? FLAG
         : given->type == VALUE_INTEGER ? INTEGER
         : given->type == VALUE_REAL    ? REAL
                                        : TEXT;
}

/* Declares the option, and adds its value as a list of words. `usual` is NULL if it is given. */
static void add_value(message *request, options *job, const char *key, option_kind kind,
                      const char *usual) {
  size_t count = 0;
  if (kind == TEXTS) {
    const char *const *texts = options_texts(job, key, &count, option_help);
    add_texts(request, texts, count);
    return;
  }
  const double *reals = kind == REALS ? options_reals(job, key, &count, option_help) : NULL;
  message_add_integer(request, kind == REALS ? (int64_t)count : 1);
  for (size_t i = 0; i < count; i++)
    message_add_real(request, reals[i]);
  int64_t whole = usual ? strtoll(usual, NULL, 10) : 0;
  if (kind == FLAG)
    message_add_integer(request, options_flag(job, key, whole, option_help));
  if (kind == INTEGER)
    message_add_integer(request,
                        options_integer(job, key, whole, INT64_MIN, INT64_MAX, option_help));
  if (kind == REAL)
    message_add_real(request, options_real(job, key, usual ? strtod(usual, NULL) : 0, -INFINITY,
                                           INFINITY, option_help));
  if (kind == TEXT || kind == PATH) {
    const char *text = (kind == PATH ? options_path : options_text)(job, key, usual, option_help);
    message_add_word(request, text ? text : "");
  }
}

/* Workers read the resolved job, where 2.0 would become 2, [2] would too, and [] would vanish. */
static void resolve_with_type(options *job, const char *key, const setting_value *given) {
  for (declaration *entry = job->declared; entry < job->declared + job->count; entry++) {
    if (strcmp(entry->key, key) != 0)
      continue;
    free(entry->resolved);
    entry->resolved = NULL;
    value_append(&entry->resolved, given);
    if (given->type == VALUE_REAL && !strpbrk(entry->resolved, ".en"))
      text_append(&entry->resolved, ".0");
  }
}

/* `stray` is a parameter that no function takes, or empty. */
static void add_option(python_model *self, const dsml_setup *host, options *job,
                       const char *stray) {
  message *request = &self->request, *reply = &self->reply;
  const char *name = message_take_word(reply), *key = options_key(job, "system.%s", name);
  option_kind kind = (option_kind)message_take_count(reply, TEXTS);
  default_kind usual = (default_kind)message_take_count(reply, DEFAULT_WRITTEN);
  const char *written = message_take_word(reply);
  const setting *given = settings_find(job->given, key);
  if (given || usual == DEFAULT_WRITTEN) {
    kind = kind == ANY && given ? kind_of(&given->value) : kind;
    message_add_integer(request, FROM_JOB);
    message_add_integer(request, kind);
    add_value(request, job, key, kind, given ? NULL : written);
    if (given)
      resolve_with_type(job, key, &given->value);
  } else if (usual == DEFAULT_OBSERVED && setup_target(host)->needs.observations) {
    message_add_integer(request, FROM_DATA);
  } else {
    message_add_integer(request, FROM_DEFAULT);
    /* Declared with no value, as a key to suggest for a misspelt one. */
    options_text(job, key, NULL, option_help);
    if (usual != DEFAULT_UNWRITABLE && *stray)
      options_reject(job, options_key(job, "parameters.%s", stray),
                     "is no function's argument, and the argument %s has no value; are they meant "
                     "to have one name?",
                     name);
    else if (usual != DEFAULT_UNWRITABLE)
      options_require(job, key);
  }
}

static bool read_options(python_model *self, const dsml_setup *host, options *job, error *err) {
  message *reply = &self->reply;
  bool takes_point = message_take_count(reply, 1);
  size_t usual = message_take_count(reply, INT64_MAX);
  if (message_take_count(reply, 1))
    parameters_warn_of_indices(host->parameters, host->parameter_count, job, "the model's array");
  const char *unused = message_take_word(reply);
  if (*unused)
    options_warn(job,
                 "the model's %s is not used as a prior; to use it, name it log_prior, and put it "
                 "beside the model's other functions",
                 unused);
  const char *stray = message_take_word(reply);
  message_begin(&self->request, (message_header){.kind = MESSAGE_BUILD});
  message_add_integer(&self->request, takes_point ? (int64_t)point_dimension(host, job, usual) : 0);
  while (!reply->malformed && reply->read < reply->header.size)
    add_option(self, host, job, stray);
  return python_reply_is_whole(self, err);
}

static void declare_field(python_model *self, dsml_setup *host) {
  message *reply = &self->reply;
  const char *name = message_take_word(reply);
  dsml_type type = (dsml_type)message_take_count(reply, DSML_U8);
  size_t shape[DSML_MAX_RANK], rank = message_take_count(reply, DSML_MAX_RANK), count = 1;
  for (size_t axis = 0; axis < rank; axis++)
    count *= shape[axis] = message_take_count(reply, INT64_MAX);
  if (reply->malformed)
    return;
  host->field(host, name, type, (int)rank, shape, "");
  *APPEND(self->fields, self->field_count) = (python_field){count, type_size(type)};
}

static python_function take_function(message *reply) {
  bool defined = message_take_count(reply, 1);
  return (python_function){defined, {.seeds = message_take_count(reply, 1)}};
}

static void take_lineage(message *reply, simulator *target) {
  lineage_layout *lineage = &target->lineage;
  lineage->has_progress = message_take_count(reply, 1);
  size_t count = target->parameters.count;
  lineage->is_fixed = allocate(count, sizeof(bool));
  for (size_t i = 0; i < count; i++)
    lineage->is_fixed[i] = message_take_count(reply, 1) && lineage->has_parameters;
}

static bool build(python_model *self, dsml_setup *host, error *err) {
  if (!python_exchange(self, err))
    return false;
  message *reply = &self->reply;
  host->sense = (dsml_sense)message_take_count(reply, DSML_LOSS);
  host->has_residuals = (int)message_take_count(reply, 1);
  host->lanes = message_take_count(reply, MOST_LANES);
  self->is_vectorized = message_take_count(reply, 1);
  self->draws_are_known = message_take_count(reply, 1);
  setup_target(host)->is_network = message_take_count(reply, 1);
  self->is_stateful = message_take_count(reply, 1);
  size_t totals = message_take_count(reply, INT64_MAX);
  if (self->is_stateful)
    take_lineage(reply, setup_target(host));
  self->init = take_function(reply);
  self->step = take_function(reply);
  self->score = take_function(reply);
  self->feasible = take_function(reply);
  self->report = take_function(reply);
  self->log_prior = take_function(reply);
  setup_target(host)->takes_rng = self->score.draws.seeds || !self->draws_are_known;
  host->is_objective = !self->step.defined;
  host->max_steps = STEPS_PER_REQUEST;
  while (!reply->malformed && reply->read < reply->header.size)
    declare_field(self, host);
  if (totals) {
    host->totals(host, totals);
    *APPEND(self->fields, self->field_count) = (python_field){totals, sizeof(double)};
  }
  if (setup_target(host)->lineage.has_progress)
    *APPEND(self->fields, self->field_count) = (python_field){PROGRESS_VALUES, sizeof(double)};
  if (setup_target(host)->lineage.has_parameters)
    *APPEND(self->fields, self->field_count) =
        (python_field){host->parameter_count, sizeof(double)};
  return python_reply_is_whole(self, err);
}

/* The key of a Gymnasium environment is also an argument of the model that serves it. */
static char *find_model(options *job, const char **key) {
  if (!options_has(job, *key = "system.python")) {
    *key = "system.gymnasium";
    return path_installed("lib/dsml/runner/gymnasium_policy.py");
  }
  const char *path =
      options_path(job, *key, NULL, "the model's file; its further arguments are keys too");
  if (path && !*path)
    options_reject(job, *key, "must name a file");
  return text_copy(path ? path : "");
}

int python_setup(dsml_setup *host, options *job) {
  python_model *self = host->model = allocate(1, sizeof *self);
  self->request.may_share = true;
  const char *key;
  char *path = find_model(job, &key), *interpreter = find_interpreter(job, key);
  error err;
  if (!job->failed)
    self->process = runner_open(interpreter, job->folder, &self->number, &err);
  free(interpreter);
  bool ok = job->failed || (self->process && load(self, host, job, path, &err) &&
                            read_options(self, host, job, &err));
  free(path);
  /* A misspelt option is reported before the model loads its data, or fails for want of it. */
  if (ok && !options_finish(job, "system", &err))
    return DSML_OK;
  if (ok && build(self, host, &err))
    return DSML_OK;
  options_reject(job, key, "cannot be used: %s", err.message);
  return DSML_FAILED;
}
