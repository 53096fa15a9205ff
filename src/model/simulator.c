#include "model/simulator.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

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
