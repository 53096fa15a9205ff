#include "optimise/branches.h"

#include "optimise/archive.h"

#include <stdlib.h>
#include <string.h>

struct branch {
  uint32_t first;    /* the number of its first point */
  uint32_t choice;   /* at which it forks */
  uint32_t children; /* where those begin, one for each value; 0 for a leaf */
};

typedef struct {
  search_space *space;
  size_t count;
  bool *governs; /* per position, whether a condition is on it */
  void *values;  /* those on the way to the branch; NAN for a choice that is still open */
} tree;

static bool is_fork(const tree *self, size_t position) {
  return self->governs[position] && space_is_active(self->space, position, self->values) &&
         isnan(type_read(self->space->field->type, self->values, position));
}

static double leaf_points(const tree *self) {
  const search_space *space = self->space;
  double points = 1;
  for (size_t i = 0; i < space->counts[NUMBERS]; i++)
    if (space_is_active(space, space->axes[i].position, self->values))
      points *= axis_count(&space->axes[i]);
  for (size_t i = 0; i < space->counts[CHOICES]; i++)
    if (!self->governs[space->choice_positions[i]] &&
        space_is_active(space, space->choice_positions[i], self->values))
      points *= (double)space->choice_counts[i];
  return points;
}

/* Returns the number after the branch's last point. */
static double grow(tree *self, size_t node, double first) {
  search_space *space = self->space;
  size_t choice = 0, children = self->count;
  while (choice < space->counts[CHOICES] && !is_fork(self, space->choice_positions[choice]))
    choice++;
  bool is_leaf = choice == space->counts[CHOICES];
  space->branches[node] =
      (struct branch){(uint32_t)first, (uint32_t)choice, is_leaf ? 0 : (uint32_t)children};
  if (is_leaf)
    return first + leaf_points(self);
  for (size_t k = 0; k < space->choice_counts[choice]; k++)
    *APPEND(space->branches, self->count) = (struct branch){0};
  for (size_t k = 0; k < space->choice_counts[choice] && first <= LARGEST_LISTED; k++) {
    field_write_real(space->field, self->values, space->choice_positions[choice], (double)k);
    first = grow(self, children + k, first);
  }
  field_write_real(space->field, self->values, space->choice_positions[choice], NAN);
  return first;
}

static void *undecided_values(const search_space *self) {
  void *values = allocate(1, self->field->bytes);
  for (size_t i = 0; i < self->counts[CHOICES]; i++)
    field_write_real(self->field, values, self->choice_positions[i], NAN);
  return values;
}

void branches_grow(search_space *self) {
  tree all = {self, 0, allocate(self->field->count, sizeof(bool)), undecided_values(self)};
  for (size_t i = 0; i < self->field->count; i++)
    for (size_t c = 0; c < self->conditional[i].condition_count; c++)
      all.governs[self->conditional[i].conditions[c].position] = true;
  *APPEND(self->branches, all.count) = (struct branch){0};
  double points = grow(&all, 0, 0);
  self->points = points <= LARGEST_LISTED ? points : self->points;
  free(all.governs);
  free(all.values);
}

/* Within a leaf, the number has a digit for each coordinate that is active and still open. */
void branches_point(const search_space *self, uint64_t number, double *numbers, double *choices) {
  void *values = undecided_values(self);
  const struct branch *at = self->branches;
  while (at && at->children) {
    size_t k = self->choice_counts[at->choice] - 1;
    while (self->branches[at->children + k].first > number)
      k--;
    field_write_real(self->field, values, self->choice_positions[at->choice], (double)k);
    at = &self->branches[at->children + k];
  }
  number -= at ? at->first : 0;
  for (size_t i = 0; i < self->counts[NUMBERS]; i++) {
    const axis *along = &self->axes[i];
    uint64_t count =
        space_is_active(self, along->position, values) ? (uint64_t)axis_count(along) : 1;
    double index = grid_index(&along->steps, along->lower) + (double)(number % count);
    numbers[i] = axis_coordinate(along, grid_value(&along->steps, index));
    number /= count;
  }
  for (size_t i = 0; i < self->counts[CHOICES]; i++) {
    size_t position = self->choice_positions[i];
    double decided = type_read(self->field->type, values, position);
    size_t count =
        isnan(decided) && space_is_active(self, position, values) ? self->choice_counts[i] : 1;
    choices[i] = isnan(decided) ? (double)(number % count) : decided;
    number /= count;
  }
  free(values);
}
