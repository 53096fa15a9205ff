#include "system/simulator.h"

#include "base/text.h"
#include "system/setup.h"
#include "system/workbench.h"

#include <stdlib.h>
#include <string.h>

/* Lanes are given up before their states would fill this much memory. */
static const double lane_memory = 16e6;

static void limit_lanes(simulator *self, options *job) {
  int64_t limit = options_integer(job, "run.lanes", 0, 1, 1 << 20,
                                  "the most trajectories per call of the system");
  if (!self->lanes)
    return;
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

static simulator *open_either(const dsml_system *table, const bridge *way,
                              const simulator_request *request, error *err) {
  simulator *self = allocate(1, sizeof *self);
  self->bridge = way;
  memcpy(&self->table, table, smaller(table->size, sizeof self->table));
  if (!self->table.name)
    self->table.name = "the system";
  parameters_read(&self->parameters, request->job);
  bool ok = (way || check_table(self, request->job->source, err)) && setup_run(self, request, err);
  if (ok && !request->describe_only) {
    limit_lanes(self, request->job);
    ok = memory_claim(request->memory, workbench_bytes(self), "make the system's state smaller",
                      err);
    if (ok)
      self->bench = workbench_create(self);
  }
  if (ok)
    return self;
  simulator_close(self);
  return NULL;
}

simulator *simulator_open(const dsml_system *table, const simulator_request *request, error *err) {
  return open_either(table, NULL, request, err);
}

simulator *simulator_open_bridge(const bridge *way, const simulator_request *request, error *err) {
  return open_either(&way->table, way, request, err);
}

void simulator_close(simulator *self) {
  if (!self)
    return;
  if (self->model && self->table.teardown)
    self->table.teardown(self->model);
  workbench_destroy(self->bench);
  for (size_t i = 0; i < self->field_count; i++) {
    free(self->fields[i].name);
    free(self->fields[i].help);
  }
  for (size_t i = 0; i < self->block_count; i++)
    free(self->blocks[i]);
  free(self->fields);
  free(self->blocks);
  parameters_destroy(&self->parameters);
  free(self);
}

int simulator_field(const simulator *self, const char *name) {
  for (size_t i = 0; i < self->field_count; i++)
    if (strcmp(self->fields[i].name, name) == 0)
      return (int)i;
  return -1;
}

const char *simulator_score_name(const simulator *self) {
  return self->sense == DSML_LOSS ? "loss" : "reward";
}

void *state_create(const simulator *self) {
  return allocate_aligned(self->state_bytes, 1);
}

void state_bind(const simulator *self, archive *store, const char *group, void *state) {
  for (size_t i = 0; i < self->field_count; i++) {
    const field *part = &self->fields[i];
    char *name = text_format("%s/%s", group, part->name);
    archive_bind(store, name, part->type, part->rank, part->shape, (char *)state + part->offset);
    free(name);
  }
}
