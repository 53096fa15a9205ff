#include "model/simulator.h"

#include "base/text.h"
#include "model/recorder.h"

#include <stdlib.h>
#include <string.h>

int simulator_add_field(simulator *self, const char *name, dsml_type type, int rank,
                        const size_t *shape) {
  field *added = APPEND(self->fields, self->field_count);
  *added = (field){text_copy(name), text_copy(""), type, rank, .count = 1};
  for (int axis = 0; axis < rank; axis++)
    added->count *= added->shape[axis] = shape[axis];
  added->bytes = added->count * type_size(type);
  /* Arrays start on a cache line; scalars are packed, to keep a small state small. */
  added->offset = round_up(self->state_bytes, added->bytes >= 64 ? 64 : 8);
  self->state_bytes = round_up(added->offset + added->bytes, 8);
  return (int)self->field_count - 1;
}

int simulator_field(const simulator *self, const char *name) {
  for (size_t i = 0; i < self->field_count; i++)
    if (strcmp(self->fields[i].name, name) == 0)
      return (int)i;
  return -1;
}

const char *simulator_score_name(const simulator *self) {
  return self->objectives.count ? "hypervolume" : self->sense == DSML_LOSS ? "loss" : "reward";
}

const char *simulator_score_noun(const simulator *self) {
  return self->objectives.count ? "result" : simulator_score_name(self);
}

bool simulator_reports_cost(const simulator *self) {
  return !objectives_include(&self->objectives, COST_OUTPUT);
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

void states_bind(const simulator *self, archive *store, const char *group, void *states,
                 size_t count) {
  for (const field *part = self->fields; part < self->fields + self->field_count; part++) {
    size_t shape[ARRAY_MAX_RANK] = {count};
    memcpy(shape + 1, part->shape, sizeof part->shape);
    char *name = text_format("%s/%s", group, part->name);
    char *rows = store->loading ? allocate(count, part->bytes)
                                : archive_add(store, name, part->type, part->rank + 1, shape);
    if (store->loading)
      archive_bind(store, name, part->type, part->rank + 1, shape, rows);
    for (size_t i = 0; i < count; i++) {
      char *live = (char *)states + i * self->state_bytes + part->offset,
           *kept = rows + i * part->bytes;
      memcpy(store->loading ? live : kept, store->loading ? kept : live, part->bytes);
    }
    if (store->loading)
      free(rows);
    free(name);
  }
}
