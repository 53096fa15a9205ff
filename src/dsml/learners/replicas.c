#include "dsml/learners/replicas.h"

#include "base/pcg.h"
#include "model/blend.h"

#include <stdlib.h>
#include <string.h>

enum { SIDES = 2 };
/* In one generation. Each takes two blends, which rank 0 must make and the disk must hold. */
enum { MOST_TESTED = 12 };
static const double leaps[] = {0.5, 1}; /* our own */

static size_t most_tested(size_t count) {
  return smaller(count / SIDES, MOST_TESTED);
}

size_t replicas_most_blends(size_t count) {
  return COUNT_OF(leaps) + SIDES * most_tested(count) + (size_t)ilogb((double)count) + 1;
}

void replicas_create(replicas *self, mutation *values) {
  size_t count = values->count;
  double *block = allocate((1 + 3 * SIDES) * count, sizeof *block), *sides = block + count;
  *self = (replicas){values, block, sides, sides + SIDES * count, sides + SIDES * count * 2};
}

void replicas_destroy(replicas *self) {
  free(self->centre);
}

void replicas_bind(replicas *self, archive *store) {
  size_t count = self->mutation->count, shape[] = {SIDES, count};
  archive_reals(store, "tuner/replicas/centre", self->centre, count);
  archive_bind(store, "tuner/replicas/values", DSML_F64, 2, shape, self->values);
  archive_bind(store, "tuner/replicas/members", DSML_F64, 2, shape, self->members);
  archive_bind(store, "tuner/replicas/medians", DSML_F64, 2, shape, self->medians);
  archive_real(store, "tuner/replicas/median", &self->median);
  archive_integer(store, "tuner/replicas/leaps", &self->leaps);
  if ((uint64_t)self->leaps > COUNT_OF(leaps))
    archive_reject(store, "tuner/replicas/leaps");
}

static size_t place_of(const replicas *self, size_t index, size_t side) {
  return side * self->mutation->count + index;
}

static bool is_tested(const replicas *self, size_t index) {
  return self->values[index] != self->values[place_of(self, index, 1)];
}

/* The replicas come in mirrored pairs, and the sides of a parameter are a row of a Hadamard matrix,
 * so the other parameters are balanced on each. */
void replicas_vary(replicas *self, uint64_t key, char *lines, size_t count) {
  const simulator *system = self->mutation->system;
  size_t parameters = self->mutation->count, tested = 0;
  for (size_t side = 0; side < SIDES; side++) {
    double *values = self->values + place_of(self, 0, side);
    memcpy(values, self->centre, parameters * sizeof *values);
    mutation_probe(self->mutation, key, side, values);
  }
  for (size_t turn = 0; turn < parameters; turn++) {
    size_t i = (key_child(key, SIDES) % parameters + turn) % parameters;
    if (tested == most_tested(count) || !is_tested(self, i))
      self->values[i] = self->values[place_of(self, i, 1)] = self->centre[i];
    for (size_t row = 0; row < count; row++) {
      size_t side = (size_t)__builtin_parityll(row & (2 * tested + 1));
      state_parameters(system, lines + row * system->state_bytes)[i] =
          self->values[place_of(self, i, side)];
    }
    tested += is_tested(self, i);
  }
}

static double median_of(const ranked *order, const size_t *members, size_t count) {
  return count ? order[members[(count - 1) / 2]].loss / 2 + order[members[count / 2]].loss / 2
               : INFINITY;
}

/* Lists those of the ranked replicas that are on a side, and notes what they came to. */
static size_t gather_side(replicas *self, const blender *from, const ranked *order, size_t index,
                          size_t side, size_t *members) {
  size_t count = 0, place = place_of(self, index, side);
  for (size_t i = 0; i < from->count; i++)
    if (state_parameters(from->system, from->states[i])[index] == self->values[place])
      members[count++] = i;
  self->members[place] = (double)count;
  self->medians[place] = median_of(order, members, count);
  return count;
}

/* The blends of the sides follow the leaps, in the order in which replicas_adapt reads them. */
bool replicas_blend(replicas *self, const char *lines, const ranked *order, size_t finite,
                    char *blends, size_t *made, error *err) {
  const simulator *system = self->mutation->system;
  size_t bytes = system->state_bytes, *members = allocate(finite, sizeof *members);
  const char **states = allocate(finite, sizeof(char *));
  for (size_t i = 0; i < finite; i++)
    states[i] = lines + order[i].sample * bytes;
  char *parent = memcpy(state_create(system), blends, bytes);
  blender from;
  bool ok = blender_open(&from, system, states, finite, parent, err);
  for (size_t i = 0; i < finite; i++)
    members[i] = i;
  self->median = median_of(order, members, finite);
  for (*made = 0; ok && from.can_leap && *made < COUNT_OF(leaps); ++*made)
    ok = blender_make(&from, members, (finite + 1) / 2, leaps[*made], blends + *made * bytes, err);
  self->leaps = (int64_t)*made;
  for (size_t i = 0; i < self->mutation->count; i++)
    for (size_t side = 0; ok && side < SIDES && is_tested(self, i); side++) {
      size_t count = gather_side(self, &from, order, i, side, members);
      if (count && from.averaged)
        ok = blender_make(&from, members, count, 0, blends + (*made)++ * bytes, err);
    }
  for (size_t i = 0; i < finite; i++)
    members[i] = i;
  for (size_t count = finite; ok && count && from.averaged; count /= 2)
    ok = blender_make(&from, members, count, 0, blends + (*made)++ * bytes, err);
  blender_close(&from);
  free(parent);
  free(states);
  free(members);
  return ok;
}

/* Negative if the first side is the better, and 0 if they cannot be told apart yet. */
static double compare_sides(const replicas *self, size_t index, const double *blended,
                            standing now) {
  const double all_noise_from = 0.85; /* our own */
  double excused = 1 - fmin(pow(now.progress / all_noise_from, 2), 1);
  double members[SIDES], single[SIDES], marks[SIDES];
  for (size_t side = 0; side < SIDES; side++) {
    members[side] = self->members[place_of(self, index, side)];
    single[side] = self->medians[place_of(self, index, side)];
    double its_noise = (single[side] - blended[side]) / fmax(members[side] - 1, 1);
    marks[side] = isfinite(blended[side]) ? blended[side] - excused * its_noise : INFINITY;
  }
  if (2 * fmin(members[0], members[1]) <= fmax(members[0], members[1]) - 1)
    return members[1] - members[0]; /* most of one side has failed */
  bool has_helped =
      (members[0] > 1 && blended[0] < single[0]) || (members[1] > 1 && blended[1] < single[1]);
  if (!has_helped)
    return now.is_closing ? single[0] - single[1] : 0;
  /* Where noise is all that is left, the replicas show more surely than two blends who has less.
   * It is not so where a lucky replica beats the blends: selection is gaining from that noise. */
  double blend = fmin(blended[0], blended[1]);
  bool is_all_noise = blend >= now.parent_loss && blend < now.replica_loss;
  return is_all_noise ? single[0] - single[1] : marks[0] - marks[1];
}

void replicas_adapt(replicas *self, const double *losses, standing now) {
  size_t count = self->mutation->count;
  losses = losses ? losses + self->leaps : NULL;
  double *before = memcpy(allocate(count, sizeof *before), self->centre, count * sizeof *before);
  for (size_t i = 0; i < count; i++) {
    if (!is_tested(self, i))
      continue;
    double blended[SIDES];
    for (size_t side = 0; side < SIDES; side++)
      blended[side] = losses && self->members[place_of(self, i, side)] > 0 ? *losses++ : INFINITY;
    double gap = compare_sides(self, i, blended, now);
    if (gap != 0)
      self->centre[i] =
          mutation_follow(self->mutation, i, before[i], self->values[place_of(self, i, gap > 0)]);
  }
  /* With shorter steps, the two sides would differ by luck alone. */
  const double least_step = 0.5;
  mutation_adapt(self->mutation, before, self->centre);
  mutation_lengthen(self->mutation, least_step);
  free(before);
}
