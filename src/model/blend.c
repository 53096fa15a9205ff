#include "model/blend.h"

#include "base/bytes.h"
#include "model/lineage.h"
#include "model/opaque.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK = 1024 };

static size_t count_of(const array *item) {
  return shape_count(item->rank, item->shape);
}

static double value_of(const array *item, size_t index) {
  return type_read(item->type, item->data, index);
}

static bool open_state(const simulator *system, const char *state, state_file *file, error *err) {
  if (!system->opaque) {
    for (const field *part = system->fields; part < system->fields + system->field_count; part++)
      if (part != system->totals && !lineage_is_field(part->name))
        archive_bind(&file->contents, part->name, part->type, part->rank, part->shape,
                     (char *)state + part->offset);
    return true;
  }
  char *path = state_path(system->states_folder, *state_name(system, state));
  bool ok = opaque_await(system->states_folder, path, err) && state_file_open(file, path, err);
  free(path);
  return ok;
}

static bool have_one_shape(const array *one, const array *other) {
  return one->rank == other->rank &&
         memcmp(one->shape, other->shape, (size_t)one->rank * sizeof *one->shape) == 0;
}

/* The array of the same name and layout as `first`, which is most likely at the same index. */
static const array *copy_in(const archive *own, const array *first, size_t index) {
  bool is_in_place = index < own->count && strcmp(own->arrays[index].name, first->name) == 0;
  const array *copy = is_in_place ? &own->arrays[index] : archive_find(own, first->name);
  return copy && copy->type == first->type && have_one_shape(copy, first) ? copy : NULL;
}

/* Whole numbers are counts, masks or labels, whatever their type. */
static bool has_fractions(const array *item) {
  bool found = false;
  for (size_t i = 0, count = type_is_whole(item->type) ? 0 : count_of(item); i < count && !found;
       i++)
    found = value_of(item, i) > floor(value_of(item, i));
  return found;
}

/* Fills `copies` with every state's copy of the first state's array. False unless all have one, and
 * some differ. A lone number is as likely a clock or a setting as a weight. */
static bool find_copies(const blender *self, size_t index, const array **copies) {
  const array *first = &self->files->contents.arrays[index];
  bool differs = false;
  if (!first->rank || !has_fractions(first))
    return false;
  for (size_t i = 0; i < self->count; i++) {
    const array *copy = copies[i] = copy_in(&self->files[i].contents, first, index);
    if (!copy)
      return false;
    differs =
        differs || memcmp(copy->data, first->data, count_of(first) * type_size(first->type)) != 0;
  }
  return differs;
}

/* Where two replicas differ, a weight is still far nearer to the other's same entry than to that in
 * its next row. An entry of a record is not. */
static bool looks_like_weights(const array *one, const array *other) {
  const double most_ratio = 0.25; /* our own; weights have a tenth or less, and records about 1 */
  size_t count = count_of(one), row = count;
  for (int axis = 0; axis < one->rank && row == count; axis++)
    row /= one->shape[axis];
  double same = 0, next = 0;
  for (size_t i = 0; i + row < count; i++) {
    double gap = value_of(one, i) - value_of(other, i);
    double next_gap = value_of(one, i) - value_of(other, i + row);
    if (gap != 0 && isfinite(gap + next_gap)) {
      same += gap * gap;
      next += next_gap * next_gap;
    }
  }
  return same < most_ratio * next;
}

/* Momenta and biases can be as noisy as a record, but are known by the shape of some weights. */
static bool goes_with(const array *item, const array *weights) {
  bool is_bias = count_of(item) == 1;
  for (int axis = 0; axis < weights->rank; axis++)
    is_bias |= count_of(item) == weights->shape[axis];
  return is_bias || have_one_shape(item, weights);
}

/* Weights leap, but an array without a negative entry may be one of variances. */
static const array *origin_of(const blender *self, const array *weights) {
  for (size_t i = 0, count = count_of(weights); i < count; i++)
    if (value_of(weights, i) < 0)
      return copy_in(&self->parent.contents, weights,
                     (size_t)(weights - self->files->contents.arrays));
  return NULL;
}

/* A score does not show that a record has been spoilt, so only what goes with weights stays. If
 * none stand out, arrays of one shape are still tried: were they records, the score would tie. */
static void leave_out_records(blender *self) {
  const array **weights = allocate(self->averaged, sizeof(array *)); /* NULL for other arrays */
  const array *usual = NULL;
  bool are_alike = true;
  for (size_t i = 0; i < self->averaged; i++) {
    const array **copies = self->copies + i * self->count;
    if (count_of(*copies) > 1)
      are_alike &= have_one_shape(*copies, usual = usual ? usual : *copies);
    weights[i] = looks_like_weights(copies[0], copies[1]) ? *copies : NULL;
  }
  size_t kept = 0;
  for (size_t i = 0; i < self->averaged; i++) {
    const array **copies = self->copies + i * self->count;
    bool stays = are_alike;
    for (size_t j = 0; j < self->averaged && !stays; j++)
      stays = weights[j] && goes_with(*copies, weights[j]);
    if (!stays)
      continue;
    self->origins[kept] = weights[i] ? origin_of(self, weights[i]) : NULL;
    self->can_leap |= self->origins[kept] != NULL;
    memmove(self->copies + kept++ * self->count, copies, self->count * sizeof(array *));
  }
  self->averaged = kept;
  free(weights);
}

bool blender_open(blender *self, const simulator *system, const char *const *states, size_t count,
                  const char *parent, error *err) {
  *self = (blender){system, states, count, allocate(count, sizeof *self->files)};
  for (size_t i = 0; i < count; i++)
    if (!open_state(system, states[i], &self->files[i], err))
      return false;
  if (!open_state(system, parent, &self->parent, err))
    return false;
  size_t arrays = self->files->contents.count;
  self->copies = allocate(arrays * count, sizeof(array *));
  self->origins = allocate(arrays, sizeof(array *));
  for (size_t i = 0; i < arrays; i++)
    self->averaged += find_copies(self, i, self->copies + self->averaged * count);
  leave_out_records(self);
  return true;
}

void blender_close(blender *self) {
  for (size_t i = 0; i < self->count; i++)
    state_file_close(&self->files[i]);
  state_file_close(&self->parent);
  free(self->files);
  free(self->origins);
  free(self->copies);
}

/* As differences from the first member, so that an entry on which all agree keeps its bits. */
static void average(const blender *self, size_t index, const size_t *members, size_t count,
                    double leap, void *means) {
  const array *const *copies = self->copies + index * self->count, *origin = self->origins[index];
  const array *first = copies[*members];
  for (size_t from = 0, total = count_of(first); from < total; from += CHUNK) {
    size_t length = smaller(CHUNK, total - from);
    double sums[CHUNK];
    memset(sums, 0, length * sizeof *sums);
    for (size_t member = 1; member < count; member++)
      for (size_t i = 0; i < length; i++) {
        double gap = value_of(copies[members[member]], from + i) - value_of(first, from + i);
        sums[i] += isfinite(gap) ? gap : 0;
      }
    for (size_t i = 0; i < length; i++) {
      double mean = value_of(first, from + i) + sums[i] / (double)count;
      double way = origin ? mean - value_of(origin, from + i) : 0;
      mean += isfinite(way) ? leap * way : 0;
      if (first->type == DSML_F32)
        ((float *)means)[from + i] = (float)mean;
      else
        ((double *)means)[from + i] = mean;
    }
  }
}

static bool store_blend(const blender *self, const size_t *members, size_t count, double leap,
                        void *state, error *err) {
  const simulator *system = self->system;
  const archive *first = &self->files[*members].contents;
  archive blend = {0};
  for (const array *item = first->arrays; item < first->arrays + first->count; item++)
    archive_bind(&blend, item->name, item->type, item->rank, item->shape, item->data);
  for (size_t i = 0; i < self->averaged; i++) {
    const array *const *copies = self->copies + i * self->count;
    array *item = &blend.arrays[copies[*members] - first->arrays];
    item->data = allocate(count_of(item), type_size(item->type));
    item->owned = true;
    average(self, i, members, count, leap, item->data);
  }
  uint64_t *name = state_name(system, state);
  *name = bytes_digest(*name, &leap, sizeof leap);
  for (size_t i = 1; i < count; i++)
    *name = bytes_digest(*name, state_name(system, self->states[members[i]]), sizeof *name);
  char *path = state_path(system->states_folder, *name);
  bool ok = state_file_write(&blend, path, err);
  free(path);
  archive_destroy(&blend);
  return ok;
}

bool blender_make(const blender *self, const size_t *members, size_t count, double leap,
                  void *state, error *err) {
  const char *first = self->states[*members];
  memcpy(state, first, self->system->state_bytes);
  if (count == 1 && leap == 0)
    return true;
  if (self->system->opaque)
    return store_blend(self, members, count, leap, state, err);
  for (size_t i = 0; i < self->averaged; i++) {
    const array *const *copies = self->copies + i * self->count;
    average(self, i, members, count, leap,
            (char *)state + ((const char *)copies[*members]->data - first));
  }
  return true;
}
