#include "model/recorder.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

void recorder_destroy(recorder *self) {
  free(self->seconds);
  free(self->fates);
  free(self->outputs);
  free(self->reports);
  free(self->names);
  free(self->residuals);
}

void recorder_begin(recorder *self, size_t rows, size_t columns) {
  self->found = (cell_details){rows, columns, rows};
  if (!self->wanted.timed)
    return;
  size_t cells = recorder_cells(self);
  if (cells >= self->timed_room) {
    self->timed_room = cells + 1;
    self->seconds = reallocate(self->seconds, cells, sizeof *self->seconds);
    self->fates = reallocate(self->fates, cells, sizeof *self->fates);
  }
  self->found.seconds = memset(self->seconds, 0, cells * sizeof *self->seconds);
  self->found.fates = memset(self->fates, 0, cells * sizeof *self->fates);
}

static size_t index_of(const cell_details *self, const char *name) {
  size_t index = 0;
  for (const char *known = self->names; index < self->output_count && strcmp(known, name) != 0;
       index++)
    known += strlen(known) + 1;
  return index;
}

size_t recorder_output(recorder *self, const char *name) {
  cell_details *found = &self->found;
  size_t index = index_of(found, name), cells = recorder_cells(self), size = strlen(name) + 1;
  if (index < found->output_count)
    return index;
  found->names = self->names = reallocate(self->names, found->names_size + size, 1);
  memcpy(self->names + found->names_size, name, size);
  found->names_size += size;
  if (++found->output_count * cells > self->output_room) {
    self->output_room = 2 * found->output_count * cells;
    self->outputs = reallocate(self->outputs, self->output_room, sizeof(double));
    self->reports = reallocate(self->reports, self->output_room, sizeof(double));
  }
  found->outputs = self->outputs;
  memset(self->outputs + index * cells, 0, cells * sizeof(double));
  memset(self->reports + index * cells, 0, cells * sizeof(double));
  return index;
}

double *recorder_residuals(recorder *self, size_t cell, size_t count) {
  cell_details *found = &self->found;
  if (!found->residual_count) {
    size_t values = recorder_cells(self) * (found->residual_count = count);
    found->residuals = self->residuals = reallocate(self->residuals, values, sizeof(double));
    for (size_t i = 0; i < values; i++)
      self->residuals[i] = NAN;
  }
  return count == found->residual_count ? self->residuals + cell * count : NULL;
}

const double *details_output(const cell_details *self, const char *name) {
  size_t index = index_of(self, name);
  return index < self->output_count ? self->outputs + index * self->stride * self->columns : NULL;
}

char *kept_folder(const char *output_folder, uint64_t number) {
  return text_format(number ? "%s/.kept/%" PRIu64 : "%s/.kept", output_folder, number);
}

size_t totals_index(const char *name) {
  if (strncmp(name, TOTALS "[", strlen(TOTALS "[")) != 0)
    return SIZE_MAX;
  char *end;
  size_t index = strtoul(name + strlen(TOTALS "["), &end, 10);
  return strcmp(end, "]") == 0 ? index : SIZE_MAX;
}
