#include "engine/job.h"

#include "base/pcg.h"
#include "base/text.h"
#include "bayes/simulation/simulation.h"
#include "engine/parallel.h"
#include "engine/resources.h"
#include "engine/start.h"
#include "engine/stored_run.h"
#include "format/folder.h"
#include "format/toml.h"
#include "model/lineage.h"
#include "model/load.h"
#include "model/workspace.h"
#include "space/observed.h"

#include <stdlib.h>
#include <string.h>

static const algorithm *const algorithms[] = {&cns_algorithm, &dsml_algorithm, &inference_algorithm,
                                              &posterior_algorithm, NULL};

enum { USUAL_SUMMARY_SAMPLES = 64 };

static void read_stop_rules(stop_rules *stop, options *in) {
  stop->generations =
      options_integer(in, "stop.generations", 0, 1, INT64_MAX, "a budget of generations");
  stop->cost =
      options_real(in, "stop.cost", NAN, 0, INFINITY,
                   "a budget of steps plus scores; the generation that crosses it is completed");
  if (stop->cost == 0)
    options_reject(in, "stop.cost", "must be above 0");
  stop->cost = fmax(stop->cost, 0);
  stop->target = options_real(in, "stop.target", NAN, -INFINITY, INFINITY,
                              "a reward to reach or a loss to get under");
  stop->wall_time = options_duration(
      in, "stop.wall_time", NULL, "the time that one start may take; it then ends with status 75");
  stop->non_finite =
      options_integer(in, "stop.non_finite", 50, 1, INT64_MAX,
                      "the run fails after so many generations in a row without a finite score");
}

static void read_run_options(job *self, options *in) {
  read_stop_rules(&self->stop, in);
  resources_read(in); /* they are shared out before any job is opened */
  self->checkpoint_every = options_duration(
      in, "checkpoint.every", "60s", "the time between saves; \"0s\" saves after every generation");
  self->summary_samples =
      options_integer(in, "summary.samples", 0, 2, 1000000,
                      "fresh scores that measure a noisy answer; by default 64, or for a "
                      "costly model up to a tenth of stop.cost");
  self->has_own_samples = self->summary_samples;
  if (!self->has_own_samples)
    self->summary_samples = USUAL_SUMMARY_SAMPLES;
  self->always_share = options_choice(in, "run.share", "auto|always", 0,
                                      "whether to share out rounds too short to gain by it");
  self->members_at_once =
      options_integer(in, "run.members", 0, 1, 10000,
                      "members of a sweep that run at once; by default one for each rank");
}

static void read_history_options(job *self, options *in) {
  const simulator *system = self->system;
  self->history_rows = (size_t)options_integer(in, "history.rows", 100000, 4, 1000000000,
                                               "the most rows; past it every other row goes");
  size_t count;
  const char *const *names =
      options_texts(in, "history.fields", &count, "state fields to record in each row");
  self->history_fields = allocate(count, sizeof(int));
  for (size_t i = 0; i < count && !in->failed; i++) {
    int index = self->history_fields[self->history_field_count++] =
        simulator_field(system, names[i]);
    for (size_t earlier = 0; earlier < i; earlier++)
      if (self->history_fields[earlier] == index)
        options_reject(in, "history.fields", "lists \"%s\" twice", names[i]);
    if (index >= 0)
      continue;
    char *known = NULL;
    for (size_t f = 0; f < system->field_count; f++)
      text_append(&known, "%s\"%s\"", f ? ", " : "", system->fields[f].name);
    options_reject(in, "history.fields", "names \"%s\", and the fields of %s are %s", names[i],
                   system->table.name, known);
    free(known);
  }
}

/* A wider point makes a table that nothing opens, and soon fills a disk. */
static void read_record_options(job *self, options *in) {
  const size_t widest_by_default = 1000, dimension = job_dimension(self);
  bool pays = self->system->bridge || self->algorithm->keeps_evaluations;
  self->keeps_evaluations =
      options_flag(in, "run.evaluations", pays && dimension && dimension <= widest_by_default,
                   "whether to list every evaluation; by default for posteriors, and for searches "
                   "of up to 1,000 numbers in Python or a command");
}

static bool claim_history(job *self, error *err) {
  double row = 8.0 * (double)(3 + self->setup.column_count), rows = (double)self->history_rows;
  for (size_t i = 0; i < self->history_field_count; i++)
    row += (double)self->system->fields[self->history_fields[i]].bytes;
  if (self->stop.generations)
    rows = fmin(rows, (double)self->stop.generations);
  /* Twice, since resuming holds the stored copy as well. */
  return memory_claim(&self->memory, 2 * row * rows, "lower history.rows or drop history.fields",
                      err);
}

static const algorithm *find_algorithm(const options *in) {
  const algorithm *const *entry = algorithms;
  while (*entry && !options_has(in, (*entry)->table))
    entry++;
  if (*entry == &posterior_algorithm && options_has(in, OBSERVED_KEY))
    return &simulation_algorithm;
  return !*entry && options_has(in, "objectives") ? &cns_algorithm : *entry;
}

static bool check_algorithm(job *self, error *err) {
  options *in = &self->options;
  char *tables = NULL;
  for (const algorithm *const *entry = algorithms; *entry; entry++) {
    const char *table = (*entry)->table;
    text_append(&tables, "%s[%s]", tables ? " or " : "", table);
    if (self->algorithm && strcmp(table, self->algorithm->table) != 0 && options_has(in, table))
      options_reject(in, table, "cannot stand beside [%s]: a job has one algorithm",
                     self->algorithm->table);
    /* A misspelt heading is the likeliest reason to have none. */
    for (size_t i = 0; !self->algorithm && i < in->given->count; i++)
      if (text_distance(in->given->items[i].key, table) <= 2)
        options_reject(in, in->given->items[i].key, "is an unknown table; did you mean [%s]?",
                       table);
  }
  bool ok = options_check(in, err) &&
            (self->algorithm ||
             FAIL(err, STATUS_USAGE, "%s: add a table %s; it may be empty", in->source, tables));
  free(tables);
  return ok;
}

/* Setting up a system with a huge point takes seconds and gigabytes. A plug-in's key of that name
 * could mean anything, and a bad value is for the system to report. */
static bool admit_dimension(job *self, error *err) {
  options *in = &self->options;
  const setting *given = settings_find(in->given, "system.dimension");
  return !given || !(given->value.real >= 1e6 && given->value.real <= 1e9) ||
         options_has(in, "system.library") || !self->algorithm || !self->algorithm->admits ||
         self->algorithm->admits(in, given->value.real, self->memory, err);
}

/* The algorithms that declare a flag, as "[a] or [b]". */
#define TABLES_WITH(in, flag) tables_with(in, offsetof(algorithm, flag))
static const char *tables_with(options *in, size_t flag) {
  const char *tables = "";
  for (const algorithm *const *entry = algorithms; *entry; entry++)
    if (*(const bool *)((const char *)*entry + flag))
      tables = options_key(in, "%s%s[%s]", tables, *tables ? " or " : "", (*entry)->table);
  return tables;
}

static bool check_match(job *self, error *err) {
  const algorithm *own = self->algorithm;
  options *in = &self->options;
  if (self->system->opaque && !own->takes_opaque)
    options_reject(in, own->table, "cannot train a stateful model: use %s",
                   TABLES_WITH(in, takes_opaque));
  if (self->system->totals && !own->takes_totals)
    options_reject(in, own->table, "cannot train a system with totals: use %s",
                   TABLES_WITH(in, takes_totals));
  if (own->needs_steps && !self->system->table.step)
    options_reject(in, own->table,
                   "needs a system that takes steps, and %s is an objective: use %s",
                   self->system->table.name, TABLES_WITH(in, asks_for_points));
  if (options_has(in, "constraints") && !own->takes_constraints)
    options_reject(in, "constraints", "needs %s, and this job has [%s]",
                   TABLES_WITH(in, takes_constraints), own->table);
  if (self->system->objectives.count && !own->takes_constraints)
    options_reject(in, "objectives", "needs %s, and this job has [%s]",
                   TABLES_WITH(in, takes_constraints), own->table);
  if (self->system->objectives.count && options_has(in, "stop.target"))
    options_reject(in, "stop.target", "has no meaning beside [objectives]");
  if (options_has(in, "start.evaluations") && !own->takes_evaluations)
    options_reject(in, "start.evaluations", "needs %s, and this job has [%s]",
                   TABLES_WITH(in, takes_evaluations), own->table);
  for (size_t i = 0; i < self->system->parameters.count; i++) {
    const parameter *named = &self->system->parameters.items[i];
    if (named->has_prior && !options_has(in, "posterior"))
      options_reject(
          in, options_key(in, "parameters.%s.prior", named->public.name),
          "needs [posterior], and this job has [%s]; a held parameter of that name needs quotes",
          own->table);
    if (!own->takes_any_parameter && (named->is_periodic || named->has_when))
      options_reject(in,
                     options_key(in, "parameters.%s.%s", named->public.name,
                                 named->has_when ? "when" : "kind"),
                     "%sneeds %s, and this job has [%s]",
                     named->has_when ? "" : "is periodic, which ",
                     TABLES_WITH(in, takes_any_parameter), own->table);
  }
  constraints_read(&self->constraints, in);
  return options_finish(in, "constraints", err);
}

/* An opaque start is only named here, and made once the run has its folder. */
static bool make_start(job *self, archive *stored, error *err) {
  const simulator *system = self->system;
  uint64_t key = key_child(self->key, KEY_START);
  self->start = state_create(system);
  if ((!system->opaque && !simulator_init(system, key, self->start, err)) ||
      !start_read(&self->options, system, stored, self->start, &self->opaque_source, err))
    return false;
  lineage_begin(system, key, self->start);
  return true;
}

/* Nothing could make such a start again, so the run keeps it. */
static bool take_given_start(job *self, const void *given, archive *stored, error *err) {
  const field *point = self->system->fields;
  void *values = (char *)self->start + point->offset;
  self->keeps_start = given || options_has(&self->options, "start.from");
  if (given)
    memcpy(values, given, point->bytes);
  const array *kept =
      stored ? archive_find(stored, options_key(&self->options, "start/%s", point->name)) : NULL;
  if (!kept || kept->type != point->type || shape_count(kept->rank, kept->shape) != point->count)
    return true; /* any other difference is one of the job's keys */
  self->keeps_start = true;
  if (!given)
    memcpy(values, kept->data, point->bytes);
  return memcmp(values, kept->data, point->bytes) == 0 ||
         FAIL(err, STATUS_USAGE,
              "the start is not the one that the run in %s began with. Change it back to resume, "
              "or start anew in another folder",
              self->output);
}

static bool prepare(job *self, system_opener *open_system, const job_request *asked,
                    archive *stored, error *err) {
  options *in = &self->options;
  int64_t seed = options_integer(in, "seed", 1, 0, INT64_MAX, "where all randomness comes from");
  self->key = key_child(0, (uint64_t)seed);
  size_t parallel = parallel_read(in, asked->workers);
  double gigabytes = options_real(in, "run.memory", NAN, 1e-3, INFINITY,
                                  "the GB that the job may plan on; by default the node's");
  self->memory = (memory_budget){.limit = isnan(gigabytes) ? memory_available() : 1e9 * gigabytes,
                                 .source = in->source};

  /* Without an algorithm the system is given every chance, so that the lack is what is reported. */
  self->algorithm = find_algorithm(in);
  simulator_request request = {in,
                               self->output,
                               &self->memory,
                               false,
                               self->states_folder,
                               self->algorithm ? self->algorithm->needs
                                               : (system_needs){.observations = true}};
  self->system = admit_dimension(self, err) ? open_system(&request, err) : NULL;
  if (!self->system || !check_algorithm(self, err) || !check_match(self, err))
    return false;
  const algorithm *other =
      self->algorithm->substitute ? self->algorithm->substitute(self->system, in) : NULL;
  self->algorithm = other ? other : self->algorithm;
  if (!memory_claim(&self->memory, 3.0 * (double)self->system->state_bytes,
                    "make the system's state smaller", err))
    return false;
  if (!make_start(self, stored, err) || !take_given_start(self, asked->start, stored, err))
    return false;

  read_run_options(self, in);
  self->setup = (algorithm_setup){.system = self->system,
                                  .job = in,
                                  .memory = &self->memory,
                                  .start = self->start,
                                  .seed = (uint64_t)seed,
                                  .parallel = parallel,
                                  .budget = self->stop.cost,
                                  .constraints = &self->constraints,
                                  .is_costly = !options_has(in, "system.name"),
                                  .score_cost = 1,
                                  .resumes = stored,
                                  .parameter_field = -1,
                                  .point_field = -1};
  self->search = self->algorithm->create(&self->setup, err);
  if (!self->search)
    return false;
  read_history_options(self, in);
  read_record_options(self, in);
  return options_finish(in, NULL, err) && claim_history(self, err);
}

job *job_open(const job_request *request, system_opener *open_system, error *err) {
  job *self = allocate(1, sizeof *self);
  options_create(&self->options, request->given, request->source, request->folder);
  self->output = request->output;
  if (request->run_folder) {
    self->states_folder = path_absolute(request->run_folder);
    text_append(&self->states_folder, "/" STATES_FOLDER);
  }
  archive peeked = {0}, *stored = request->stored ? request->stored : &peeked;
  const char *text = !request->fresh && request->run_folder
                         ? stored_run_peek(request->run_folder, stored)
                         : archive_text(stored, "job");
  if (text && toml_parse_own(text, &self->began_with, err))
    self->options.began_with = &self->began_with;
  bool ok = prepare(self, open_system, request, text ? stored : NULL, err);
  archive_destroy(&peeked);
  if (!request->is_swept)
    options_warn_unused(&self->options, "run.members", "without a [sweep]");
  if (ok)
    return self;
  job_close(self);
  return NULL;
}

bool job_renew_search(job *self, bool resumes, error *err) {
  options keys;
  options_create(&keys, self->options.given, self->options.source, self->options.folder);
  keys.began_with = self->options.began_with;
  algorithm_setup first = self->setup;
  self->setup.job = &keys;
  self->setup.memory = &(memory_budget){.limit = self->memory.limit, .source = keys.source};
  self->setup.resumes = resumes;
  self->setup.column_count = 0;
  void *search = self->algorithm->create(&self->setup, err);
  self->setup = first;
  if (!search) {
    options_destroy(&keys);
    return false;
  }
  self->algorithm->destroy(self->search);
  options_destroy(&self->renewed);
  self->search = search;
  self->renewed = keys;
  return true;
}

void job_close(job *self) {
  if (!self)
    return;
  if (self->search)
    self->algorithm->destroy(self->search);
  options_destroy(&self->renewed);
  constraints_destroy(&self->constraints);
  free(self->start);
  free(self->history_fields);
  free(self->opaque_source);
  simulator_close(self->system);
  free(self->states_folder);
  options_destroy(&self->options);
  settings_destroy(&self->began_with);
  free(self);
}

void job_save(const job *self, archive *store) {
  if (self->keeps_start)
    state_bind(self->system, store, "start", self->start);
  if (self->setup.point_field >= 0)
    archive_set_text(store, "point_field", self->system->fields[self->setup.point_field].name);
  if (self->setup.parameter_field >= 0)
    archive_set_text(store, "parameter_field",
                     self->system->fields[self->setup.parameter_field].name);
}

bool job_first_round(job *self, trial_round *round, error *err) {
  const algorithm *table = self->algorithm;
  *round = self->setup.slots;
  return round->count || (table->finished && table->finished(self->search)) ||
         table->ask(self->search, key_child(self->key, KEY_ROUNDS), round, err);
}

bool job_has_stop_rule(const job *self) {
  const stop_rules *stop = &self->stop;
  return stop->generations || stop->cost || !isnan(stop->target) || isfinite(stop->wall_time) ||
         self->setup.ends_by_itself;
}

size_t job_dimension(const job *self) {
  return self->setup.point_field < 0 ? 0 : self->system->fields[self->setup.point_field].count;
}
