#include "dsml/learners/replicas.h"

#include "base/pcg.h"
#include "model/blend.h"

#include <stdlib.h>

enum { SIDES = 2 };
/* In one generation. Each takes two blends, which rank 0 must make and the disk must hold. */
enum { MOST_TESTED = 12 };
static const double leaps[] = {0.5, 1}; /* our own */
/* Our own: what a generation changes the score by, as a part of the gain since the survey. */
static const double stalled_change = 1e-4;

/* What the two sides of a parameter are judged in the light of. */
typedef struct {
  double progress;
  bool is_closing;
  double parent_loss;  /* infinite if scores are noisy */
  double replica_loss; /* the best one's, scored beside the blends */
} standing;

static size_t most_tested(size_t count) {
  return smaller(count / SIDES, MOST_TESTED);
}

size_t replicas_most_blends(size_t count) {
  return COUNT_OF(leaps) + SIDES * most_tested(count) + (size_t)ilogb((double)count) + 1;
}

void replicas_create(replicas *self, mutation *values, line_set *lines) {
  size_t count = values->count;
  double *block = allocate((1 + 3 * SIDES) * count, sizeof *block), *sides = block + count;
  *self = (replicas){values, lines, block, sides, sides + SIDES * count, sides + SIDES * count * 2};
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
  archive_real(store, "tuner/leader_loss", &self->parent_loss);
  archive_real(store, "tuner/replicas/first_loss", &self->first_loss);
  archive_integer(store, "tuner/has_blends", &self->has_blends);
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
void replicas_vary(replicas *self, uint64_t key) {
  const simulator *system = self->mutation->system;
  size_t parameters = self->mutation->count, count = (size_t)self->lines->count, tested = 0;
  memcpy(self->centre, state_parameters(system, self->lines->states), parameters * sizeof(double));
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
      state_parameters(system, line_at(self->lines, row))[i] =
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

static bool add_blend(replicas *self, const blender *from, const size_t *members, size_t count,
                      double leap, size_t *made) {
  return blender_make(from, members, count, leap, line_at(self->lines, (*made)++), &self->failure);
}

/* The leaps, the sides in the order in which move_centre reads them, and then all replicas, their
 * better half, and so on down to the best one. `all` counts from 0. */
static bool make_blends(replicas *self, const blender *from, const ranked *order, const size_t *all,
                        size_t *made) {
  bool ok = true;
  while (ok && from->can_leap && *made < COUNT_OF(leaps))
    ok = add_blend(self, from, all, (from->count + 1) / 2, leaps[*made], made);
  self->leaps = (int64_t)*made;
  size_t *members = allocate(from->count, sizeof *members);
  for (size_t i = 0; i < self->mutation->count; i++)
    for (size_t side = 0; ok && side < SIDES && is_tested(self, i); side++) {
      size_t count = gather_side(self, from, order, i, side, members);
      if (count && from->averaged)
        ok = add_blend(self, from, members, count, 0, made);
    }
  free(members);
  for (size_t count = from->count; ok && count && from->averaged; count /= 2)
    ok = add_blend(self, from, all, count, 0, made);
  return ok;
}

const error *replicas_blend(replicas *self) {
  const simulator *system = self->mutation->system;
  size_t finite, made = 0;
  ranked *order = lines_rank(self->lines, &finite);
  size_t *all = allocate(finite, sizeof *all);
  const char **states = allocate(finite, sizeof(char *));
  for (size_t i = 0; i < finite; i++) {
    all[i] = i;
    states[i] = line_advanced(self->lines, order[i].sample);
  }
  self->median = median_of(order, all, finite);
  self->least = order->loss;
  char *parent = memcpy(state_create(system), self->lines->states, system->state_bytes);
  blender from;
  bool ok = blender_open(&from, system, states, finite, parent, &self->failure) &&
            make_blends(self, &from, order, all, &made);
  self->has_blends = made > 0;
  if (made)
    lines_set_count(self->lines, made);
  blender_close(&from);
  free(parent);
  free(states);
  free(all);
  free(order);
  return ok ? NULL : &self->failure;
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

/* `losses` are those of the blends, or NULL if they say nothing. */
static void move_centre(replicas *self, const double *losses, standing now) {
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

/* Returns the best blend's index. The last is the best replica itself, which a blend must beat. A
 * leap may break a limit that steps keep, so it can be a parent, but never the leader, which may
 * become the answer. */
static size_t choose_blend(replicas *self, const double *losses) {
  line_set *blends = self->lines;
  size_t best = (size_t)blends->count - 1, leader = best;
  for (size_t i = best; i-- > 0;) {
    best = losses[i] < losses[best] ? i : best;
    leader = i >= (size_t)self->leaps ? best : leader;
  }
  line_copy(blends, blends->leader, line_at(blends, leader));
  blends->leader_mark = blends->trial.drew || !isfinite(losses[leader]) ? NAN : -losses[leader];
  return best;
}

/* It goes by differences alone, so the score's offset and scale do not matter. */
static bool is_stalled(const replicas *self, double loss_before) {
  double change = fmax(fabs(self->parent_loss - loss_before), fabs(self->median - loss_before));
  double gain = self->first_loss - self->parent_loss;
  return gain <= 0 || change <= stalled_change * gain;
}

const void *replicas_select(replicas *self, double progress, bool is_closing, bool *has_stalled) {
  line_set *lines = self->lines;
  double before = self->parent_loss;
  standing now = {progress, is_closing, lines->trial.drew ? INFINITY : before, self->least};
  const void *parent = lines->leader;
  const double *losses = NULL;
  self->parent_loss = self->least;
  if (self->has_blends) {
    losses = lines_losses(lines);
    size_t best = choose_blend(self, losses), last = (size_t)lines->count - 1;
    line_copy(lines, lines->advanced, line_at(lines, best));
    parent = lines->advanced;
    self->parent_loss = losses[best];
    /* If a blend ties with its best replica, the score may be one that the state has kept. */
    losses = losses[last] == losses[last - 1] ? NULL : losses;
    now.replica_loss = losses ? losses[last] : self->parent_loss;
    self->has_blends = false;
  }
  move_centre(self, losses, now);
  *has_stalled = is_stalled(self, before);
  return parent;
}
