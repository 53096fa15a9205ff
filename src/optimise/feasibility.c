#include "optimise/feasibility.h"

#include "base/pcg.h"
#include "model/workspace.h"

#include <stdlib.h>
#include <string.h>

void feasibility_create(feasibility *self, const search_settings *settings) {
  *self = (feasibility){settings, state_create(settings->system)};
  memcpy(self->state, settings->start, settings->system->state_bytes);
}

void feasibility_destroy(feasibility *self) {
  free(self->state);
}

bool feasibility_allows(feasibility *self, const void *values) {
  const simulator *system = self->settings->system;
  if (!system->table.feasible)
    return true;
  const field *part = self->settings->space.field;
  memcpy((char *)self->state + part->offset, values, part->bytes);
  bool feasible = false;
  self->failed =
      self->failed || !simulator_feasible(system, self->state, &feasible, &self->failure);
  return feasible;
}

bool feasibility_check(feasibility *self, point_table *points, size_t row) {
  bool feasible = feasibility_allows(self, point_values(points, row));
  points->fates[row] = feasible ? POINT_NEW : POINT_REJECTED;
  return feasible;
}

void feasibility_draw(feasibility *self, point_drawer *draw, const void *source, uint64_t key,
                      point_rows rows) {
  draw(source, key_child(key, 0), rows);
  if (self->settings->space.plain && !self->settings->system->table.feasible)
    return;
  for (size_t i = 0, row = rows.first; i < rows.count; i++, row++)
    for (int64_t attempt = 0;; attempt++) {
      point_decode(rows.table, row);
      if (feasibility_check(self, rows.table, row) || self->failed ||
          attempt == self->settings->rejections)
        break;
      draw(source, key_child(key_child(key, i + 1), (uint64_t)attempt),
           (point_rows){rows.table, row, 1});
    }
}
