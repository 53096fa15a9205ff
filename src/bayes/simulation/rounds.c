#include "bayes/simulation/rounds.h"

#include "base/memory.h"
#include "space/tails.h"

#include <stdlib.h>
#include <string.h>

#define GROUP "posterior/simulations/"

/* Each later round is as long as the two before it, so the sixth ends at 10,000. */
enum { FIRST_ROUND = 500 };

static size_t focus_size(const simulations *self) {
  return MOST_CLUSTERS * component_size(self->dimension);
}

void simulations_destroy(simulations *self) {
  free(self->points);
  free(self->outputs);
  free(self->rounds);
  free(self->focuses);
}

static void make_room(simulations *self) {
  self->points = reallocate(self->points, self->count + 1, self->dimension * sizeof(double));
  self->outputs = reallocate(self->outputs, self->count + 1, self->width * sizeof(double));
  self->rounds = reallocate(self->rounds, self->round_count + 1, sizeof *self->rounds);
  self->focuses =
      reallocate(self->focuses, self->round_count + 1, focus_size(self) * sizeof(double));
}

static size_t stored_rows(const archive *store, const char *name) {
  const array *stored = archive_find(store, name);
  return stored && stored->rank == 2 && stored->shape[1] ? stored->shape[0] : 0;
}

static bool is_possible(const simulations *self) {
  double end = 0, first = 0;
  for (const round_record *each = self->rounds; each < self->rounds + self->round_count; each++) {
    if (!(each->end > end && each->end < 1e15 && each->tried >= 0 && each->tried < 1e15 &&
          each->clusters >= 1 && each->clusters <= MOST_CLUSTERS))
      return false;
    first = end;
    end = each->end;
  }
  return self->round_count ? (double)self->count >= first && (double)self->count < floor(end)
                           : !self->count;
}

void simulations_bind(simulations *self, archive *store) {
  if (store->loading) {
    self->count = stored_rows(store, GROUP "points");
    self->round_count = stored_rows(store, GROUP "rounds");
  }
  make_room(self);
  archive_bind(store, GROUP "points", DSML_F64, 2, (size_t[]){self->count, self->dimension},
               self->points);
  archive_bind(store, GROUP "outputs", DSML_F64, 2, (size_t[]){self->count, self->width},
               self->outputs);
  archive_bind(store, GROUP "rounds", DSML_F64, 2,
               (size_t[]){self->round_count, sizeof(round_record) / sizeof(double)}, self->rounds);
  archive_bind(store, GROUP "focuses", DSML_F64, 2, (size_t[]){self->round_count, focus_size(self)},
               self->focuses);
  if (!store->mismatch && !is_possible(self))
    archive_reject(store, GROUP "rounds");
}

void simulations_begin_round(simulations *self, const proposal *focus, size_t multiple) {
  size_t round = self->round_count++, size = FIRST_ROUND;
  for (size_t i = 1, before = size; i < round; i++) {
    size += before;
    before = size - before;
  }
  make_room(self);
  self->rounds[round] =
      (round_record){(double)(self->count + round_up(size, multiple)), 0, (double)focus->count};
  double *own = memset(self->focuses + round * focus_size(self), 0, focus_size(self) * sizeof *own);
  memcpy(own, focus->values, focus->count * component_size(self->dimension) * sizeof *own);
}

void simulations_add(simulations *self, const double *points, const double *outputs, size_t count,
                     int64_t tried) {
  size_t first = self->count;
  self->count += count;
  make_room(self);
  memcpy(self->points + first * self->dimension, points, count * self->dimension * sizeof *points);
  for (size_t i = 0; i < count * self->width; i++)
    self->outputs[first * self->width + i] = outputs ? outputs[i] : NAN;
  self->rounds[self->round_count - 1].tried += (double)tried;
}

proposal simulations_focus(const simulations *self, size_t round) {
  return (proposal){self->dimension, (size_t)self->rounds[round].clusters,
                    self->focuses + round * focus_size(self)};
}

size_t simulations_in(const simulations *self, size_t round) {
  return smaller((size_t)self->rounds[round].end, self->count) -
         (round ? (size_t)self->rounds[round - 1].end : 0);
}

double simulations_log_density(const simulations *self, const double *point) {
  double sum = -INFINITY;
  for (size_t round = 0; round < self->round_count; round++) {
    proposal focus = simulations_focus(self, round);
    sum = log_sum_of(sum,
                     log(self->rounds[round].tried) + gaussians_log_density(&focus, point, NULL));
  }
  return sum;
}
