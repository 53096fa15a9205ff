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
  free(self->turns);
  free(self->names);
  free(self->residuals);
}

void recorder_begin(recorder *self, size_t rows, size_t columns) {
  self->found = (cell_details){rows, columns, rows};
  self->name_count = 0;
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

static void open_gap(void *items, size_t size, size_t total, size_t place, size_t count) {
  char *gap = (char *)items + place * size;
  memmove(gap + count * size, gap, (total - place) * size);
  memset(gap, 0, count * size);
}

static void insert_outputs(recorder *self, size_t place, size_t count) {
  size_t cells = recorder_cells(self), known = self->found.output_count;
  if ((known + count) * cells > self->output_room) {
    self->output_room = (2 * known + count) * cells;
    self->outputs = reallocate(self->outputs, self->output_room, sizeof(double));
    self->reports = reallocate(self->reports, self->output_room, sizeof(double));
  }
  if (known + count > self->turn_room)
    self->turns = reallocate(self->turns, self->turn_room = 2 * known + count, sizeof(size_t));
  open_gap(self->outputs, cells * sizeof(double), known, place, count);
  open_gap(self->reports, cells * sizeof(double), known, place, count);
  open_gap(self->turns, sizeof(size_t), known, place, count);
  self->found.outputs = self->outputs;
  self->found.output_count += count;
}

/* Returns the room before it. */
static char *add_name(recorder *self, size_t before, const char *name, size_t length) {
  size_t start = self->found.names_size;
  self->found.names_size += before + length + 1;
  self->found.names = self->names = reallocate(self->names, self->found.names_size, 1);
  *(char *)mempcpy(self->names + start + before, name, length) = 0;
  self->name_count++;
  return self->names + start;
}

size_t recorder_figure(recorder *self, const char *name) {
  while (*name == ARRAY_MARK)
    name++;
  size_t index = output_names_find(self->names, self->found.names_size, name);
  if (index != SIZE_MAX)
    return index;
  add_name(self, 0, name, strlen(name));
  insert_outputs(self, index = self->found.output_count, 1);
  return index;
}

/* The array that is named by so many letters. It has no length if there is none. */
static output_name find_array(const recorder *self, const char *name, size_t stem) {
  for (output_name each = {0}; details_next(&self->found, &each);)
    if (each.is_array && strncmp(each.name, name, stem) == 0 && !each.name[stem])
      return each;
  return (output_name){.first = self->found.output_count};
}

static size_t lengthen(recorder *self, const char *name, size_t stem, size_t length) {
  output_name own = find_array(self, name, stem);
  if (length <= own.length)
    return own.first;
  output_names_mark(own.name ? self->names + (own.name - self->names) - ARRAY_PREFIX
                             : add_name(self, ARRAY_PREFIX, name, stem),
                    length);
  insert_outputs(self, own.first + own.length, length - own.length);
  return own.first;
}

size_t recorder_array(recorder *self, const char *name, size_t length) {
  return lengthen(self, name, strlen(name), length);
}

size_t recorder_output(recorder *self, const char *name) {
  size_t known = output_names_find(self->names, self->found.names_size, name), stem = 0;
  if (known != SIZE_MAX)
    return known;
  size_t index = element_index(name, &stem);
  bool is_next = index < MOST_RESIDUALS && totals_index(name) == SIZE_MAX &&
                 index == find_array(self, name, stem).length;
  return is_next ? lengthen(self, name, stem, index + 1) + index : recorder_figure(self, name);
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
  size_t index = output_names_find(self->names, self->names_size, name);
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
