#include "space/objectives.h"

#include <string.h>

void objectives_read(objective_list *self, options *job) {
  *self = (objective_list){0};
  size_t count;
  self->names = options_children(job, "objectives", &count);
  if (options_has(job, "objectives") && (count < 2 || count > MOST_OBJECTIVES)) {
    options_reject(job, "objectives",
                   "must be a table of 2 to %d outputs, each with \"min\" or \"max\"",
                   MOST_OBJECTIVES);
    return;
  }
  for (; self->count < count; self->count++) {
    const char *key = options_key(job, "objectives.%s", self->names[self->count]);
    options_require(job, key);
    self->signs[self->count] =
        options_choice(job, key, "min|max", 0, "which way this output is better") ? -1 : 1;
  }
}

bool objectives_include(const objective_list *self, const char *name) {
  for (size_t i = 0; i < self->count; i++)
    if (strcmp(self->names[i], name) == 0)
      return true;
  return false;
}
