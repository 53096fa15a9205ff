#include "model/setup.h"

#include "base/text.h"
#include "model/lineage.h"
#include "model/recorder.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  dsml_setup public; /* first, so that a callback can find the rest */
  simulator *target;
  const simulator_request *request;
  bool failed, has_totals;
  error failure;
} host;

static options *job_of(dsml_setup *setup) {
  return ((host *)setup)->request->job;
}

simulator *setup_target(const dsml_setup *setup) {
  return ((const host *)setup)->target;
}

static const char *full_key(dsml_setup *setup, const char *key) {
  return options_key(job_of(setup), "system.%s", key);
}

static const char *help_or_none(const char *help) {
  return help ? help : "";
}

static int host_fail(dsml_setup *setup, const char *format, ...) {
  host *self = (host *)setup;
  va_list arguments;
  va_start(arguments, format);
  if (!self->failed) {
    error_vset(&self->failure, STATUS_USAGE, format, arguments);
    error_prefix(&self->failure, "%s: %s", job_of(setup)->source, self->target->table.name);
  }
  va_end(arguments);
  self->failed = true;
  return DSML_FAILED;
}

static double host_real(dsml_setup *setup, const char *key, double fallback, double min, double max,
                        const char *help) {
  key = full_key(setup, key);
  if (isnan(fallback))
    options_require(job_of(setup), key);
  double result = options_real(job_of(setup), key, fallback, min, max, help_or_none(help));
  return isnan(result) ? fmin(fmax(0, min), max) : result;
}

static int64_t host_integer(dsml_setup *setup, const char *key, int64_t fallback, int64_t min,
                            int64_t max, const char *help) {
  return options_integer(job_of(setup), full_key(setup, key), fallback, min, max,
                         help_or_none(help));
}

static int host_flag(dsml_setup *setup, const char *key, int fallback, const char *help) {
  return options_flag(job_of(setup), full_key(setup, key), fallback, help_or_none(help));
}

typedef const char *text_reader(options *, const char *, const char *, const char *);

static const char *read_text(text_reader *read, dsml_setup *setup, const char *key,
                             const char *fallback, const char *help) {
  key = full_key(setup, key);
  if (!fallback)
    options_require(job_of(setup), key);
  const char *result = read(job_of(setup), key, fallback, help_or_none(help));
  return result ? result : "";
}

static const char *host_text(dsml_setup *setup, const char *key, const char *fallback,
                             const char *help) {
  return read_text(options_text, setup, key, fallback, help);
}

static const char *host_path(dsml_setup *setup, const char *key, const char *fallback,
                             const char *help) {
  return read_text(options_path, setup, key, fallback, help);
}

static int host_choice(dsml_setup *setup, const char *key, const char *choices, const char *help) {
  return options_choice(job_of(setup), full_key(setup, key), choices, 0, help_or_none(help));
}

static const double *host_reals(dsml_setup *setup, const char *key, size_t *count,
                                const char *help) {
  return options_reals(job_of(setup), full_key(setup, key), count, help_or_none(help));
}

static const char *const *host_texts(dsml_setup *setup, const char *key, size_t *count,
                                     const char *help) {
  return options_texts(job_of(setup), full_key(setup, key), count, help_or_none(help));
}

static const char *field_fault(const simulator *target, const char *name, dsml_type type, int rank,
                               const size_t *shape) {
  if (!*name || strchr(name, '/') || strcmp(name, ".") == 0)
    return "a name is not empty and has no slash";
  if (simulator_field(target, name) >= 0)
    return "it is declared twice";
  if ((unsigned)type > DSML_U8)
    return "its type is unknown";
  if (rank < 0 || rank > DSML_MAX_RANK || (rank && !shape))
    return "its rank is from 0 to 8, with a shape of that length";
  double count = 1;
  for (int axis = 0; axis < rank; axis++)
    count *= (double)shape[axis];
  return count < 1 || count > 1e13 ? "it has from 1 to 1e13 values" : NULL;
}

static int host_field(dsml_setup *setup, const char *name, dsml_type type, int rank,
                      const size_t *shape, const char *help) {
  simulator *target = ((host *)setup)->target;
  const char *fault = field_fault(target, name ? name : "", type, rank, shape);
  if (fault) {
    host_fail(setup, "bad field \"%s\": %s", name ? name : "", fault);
    return 0;
  }
  int index = simulator_add_field(target, name, type, rank, shape);
  text_append(&target->fields[index].help, "%s", help_or_none(help));
  return index;
}

static int host_totals(dsml_setup *setup, size_t count) {
  if (count > MOST_TOTALS) {
    host_fail(setup, "it has %zu totals, and the limit is %d", count, MOST_TOTALS);
    return 0;
  }
  ((host *)setup)->has_totals = true;
  return host_field(setup, TOTALS, DSML_F64, 1, &count, "sums over all earlier generations");
}

static void *host_allocate(dsml_setup *setup, size_t bytes) {
  host *self = (host *)setup;
  error refusal;
  if (!memory_claim(self->request->memory, (double)bytes, "make the model or its data smaller",
                    &refusal)) {
    if (!self->failed)
      self->failure = refusal;
    self->failed = true;
    return NULL;
  }
  return *APPEND(self->target->blocks, self->target->block_count) = allocate_aligned(bytes, 1);
}

static int host_declare_only(dsml_setup *setup) {
  return ((host *)setup)->request->describe_only || job_of(setup)->failed;
}

bool setup_run(simulator *self, const simulator_request *request, error *err) {
  host context = {.public = {.size = sizeof(dsml_setup),
                             .real = host_real,
                             .integer = host_integer,
                             .flag = host_flag,
                             .text = host_text,
                             .path = host_path,
                             .choice = host_choice,
                             .reals = host_reals,
                             .texts = host_texts,
                             .field = host_field,
                             .allocate = host_allocate,
                             .fail = host_fail,
                             .declare_only = host_declare_only,
                             .job_folder = request->job->folder,
                             .output_folder = request->output_folder,
                             .parameter_count = self->parameters.count,
                             .parameters = self->parameters.views,
                             .max_steps = 64,
                             .totals = host_totals},
                  .target = self,
                  .request = request};
  dsml_setup *setup = &context.public;
  if ((self->bridge ? self->bridge->setup(setup, request->job) : self->table.setup(setup)) !=
      DSML_OK)
    host_fail(setup, "setup failed and gave no reason");
  self->model = setup->model;
  self->has_residuals = setup->has_residuals;
  self->sense = self->has_residuals ? DSML_LOSS : setup->sense;
  self->lanes = setup->lanes;
  self->scratch_bytes = setup->scratch_bytes;
  self->max_steps = setup->max_steps > 0 ? setup->max_steps : 1;
  self->step_normals = setup->step_normals <= MOST_STEP_NORMALS ? setup->step_normals : 0;
  if (setup->is_objective) {
    self->table.step = NULL;
    self->table.advance = NULL;
  }
  if (!context.failed && self->bridge && self->bridge->trim)
    self->bridge->trim(&self->table, self->model);
  if (!context.failed && self->bridge && self->bridge->opaque)
    self->opaque = self->bridge->opaque(self->model);
  if (request->describe_only)
    return true;
  if (!context.failed)
    lineage_declare(self, request->job);
  if (!context.failed && context.has_totals)
    self->totals = &self->fields[simulator_field(self, TOTALS)];

  /* A setup that stopped early has not declared every key, so none can be called unknown. */
  if (context.failed ? !options_check(request->job, err)
                     : !options_finish(request->job, "system", err))
    return false;
  if (!self->field_count)
    host_fail(setup, "setup declares no field");
  if (self->has_residuals && (self->table.step || self->table.advance))
    host_fail(setup,
              "it has residuals and takes steps; a fit runs its whole simulation in one call");
  /* A state travels as one message, whose size MPI holds in an int. */
  if (self->state_bytes > 1000000000)
    host_fail(setup,
              "its state takes %s, and the limit is 1 GB: make it smaller with the options "
              "under [system]",
              bytes_text((double)self->state_bytes).text);
  if (context.failed)
    *err = context.failure;
  return !context.failed;
}
