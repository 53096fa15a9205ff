#include "model/load.h"

#include "model/fingerprint.h"
#include "model/guard.h"
#include "model/setup.h"
#include "model/workspace.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Lanes are given up before their states would fill this much memory. */
static const double lane_memory = 16e6;

static void limit_lanes(simulator *self, options *job) {
  int64_t limit = options_integer(
      job, "run.lanes", 0, 1, 1 << 20,
      "the most trajectories in one call, which changes no result; by default the system's");
  if (!self->lanes) {
    options_warn_unused(job, "run.lanes", "on a system that takes one trajectory at a time");
    return;
  }
  size_t fitting = (size_t)(lane_memory / (double)larger(self->state_bytes, 1));
  self->lanes = smaller(self->lanes, larger(fitting, DSML_LANE_BLOCK));
  if (limit)
    self->lanes = smaller(self->lanes, (size_t)limit);
}

static bool check_table(const simulator *self, const char *source, error *err) {
  const dsml_system *table = &self->table;
  const char *lacking = !table->setup                    ? "setup"
                        : !table->score                  ? "score"
                        : table->advance && !table->step ? "step to go with its advance"
                                                         : NULL;
  return !lacking ||
         FAIL(err, STATUS_USAGE, "%s: the system's table has no %s; set its size and its callbacks",
              source, lacking);
}

simulator *simulator_open(const dsml_system *table, const bridge *way,
                          const simulator_request *request, error *err) {
  simulator *self = allocate(1, sizeof *self);
  self->bridge = way;
  memcpy(&self->table, table, smaller(table->size, sizeof self->table));
  if (!self->table.name)
    self->table.name = "the system";
  parameters_read(&self->parameters, request->job);
  objectives_read(&self->objectives, request->job);
  self->needs = request->needs;
  self->lineage.has_parameters = self->parameters.count && self->needs.inherited_parameters;
  self->states_folder = request->states_folder;
  self->hang_limit = request->describe_only ? INFINITY : hang_limit_of(request->job);
  bool ok = way || check_table(self, request->job->source, err);
  GUARDED(CALL_SETUP, self->hang_limit, ok = ok && setup_run(self, request, err));
  if (ok && !request->describe_only) {
    limit_lanes(self, request->job);
    self->batch = way && way->is_serial && way->is_serial(self->model) ? 1 : larger(self->lanes, 1);
    ok = memory_claim(request->memory, workspace_bytes(self), "make the system's state smaller",
                      err);
    if (ok)
      self->workspace = workspace_create(self);
  }
  if (ok)
    return self;
  simulator_close(self);
  return NULL;
}

char *simulator_fingerprint(const simulator *self, const options *job, error *err) {
  char *text = NULL;
  fingerprint_add_platform(&text);
  Dl_info own, plugin;
  void *score;
  memcpy(&score, &self->table.score, sizeof score);
  if (dladdr(score, &plugin) && dladdr(&lane_memory, &own) && plugin.dli_fbase != own.dli_fbase) {
    fingerprint_add_file_as(&text, OF_MODEL, basename(plugin.dli_fname), plugin.dli_fname);
    fingerprint_list(&text, FILE_READ, plugin.dli_fname);
  }
  bool ok = true;
  if (self->bridge)
    GUARDED(CALL_SETUP, self->hang_limit, ok = self->bridge->fingerprint(self->model, &text, err));
  struct stat found;
  for (const declaration *entry = job->declared; entry < job->declared + job->count; entry++) {
    if (!entry->file || !key_within(entry->key, "system"))
      continue;
    fingerprint_list(&text, FILE_READ, entry->file);
    if (stat(entry->file, &found) == 0 && S_ISREG(found.st_mode))
      fingerprint_add_file(&text, OF_DATA, entry->file);
  }
  /* Any text among the system's keys may name a file, as a command's words do. */
  for (const setting *each = job->given->items; each < job->given->items + job->given->count;
       each++)
    if (self->bridge && key_within(each->key, "system") && each->value.type == VALUE_TEXT)
      fingerprint_list(&text, FILE_WORDS, each->value.text);
  if (ok)
    return text;
  free(text);
  return NULL;
}

void simulator_close(simulator *self) {
  if (!self)
    return;
  if (self->model && self->table.teardown)
    GUARDED(CALL_TEARDOWN, self->hang_limit, self->table.teardown(self->model));
  workspace_destroy(self->workspace);
  for (size_t i = 0; i < self->field_count; i++) {
    free(self->fields[i].name);
    free(self->fields[i].help);
  }
  for (size_t i = 0; i < self->block_count; i++)
    free(self->blocks[i]);
  free(self->fields);
  free(self->blocks);
  free(self->lineage.targets);
  free(self->lineage.is_fixed);
  parameters_destroy(&self->parameters);
  free(self);
}
