/*   if enough plain draws are possible: use those
 *   find one point: a draw that is sorted or pushed to a corner, or else the job's start
 *   chain the neighbours that it is impossible to swap; if enough sorted draws are possible: done
 *   otherwise narrow a normal distribution about the point until enough of its draws are */
#include "bayes/posterior/support.h"

#include "base/noise.h"
#include "base/pcg.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

/* Our own. Plain draws are exact, so a few of them are worth more than many narrow ones. */
enum {
  BATCH = 1000,
  ENOUGH_PLAIN = 10,
  ENOUGH_NARROW = 200,
  MOST_BATCHES = 200,
  BATCH_AT_START = 4
};

bool joint_log_densities(const prior *self, const double *z, size_t count, double *densities,
                         error *err) {
  size_t d = self->dimension;
  double *points = allocate(count * d, sizeof *points);
  for (size_t i = 0; i < count; i++)
    prior_from_normal(self, z + i * d, points + i * d);
  bool ok = prior_log_factors(self, points, count, densities, err);
  for (size_t i = 0; i < count; i++) {
    densities[i] -= dot(z + i * d, z + i * d, d) / 2;
    for (size_t j = 0; self->has_flat && j < d; j++)
      if (self->unknowns[j].is_flat)
        densities[i] -= marginal_log_density(&self->unknowns[j].marginal, points[i * d + j]);
  }
  free(points);
  return ok;
}

double support_log_density(const support *self, const double *z) {
  double sum = self->log_sorts;
  for (size_t j = 0; j < self->prior->dimension; j++)
    sum -= pow((z[j] - self->centre[j]) / self->spread, 2) / 2;
  return sum - (double)self->prior->dimension * log(self->spread);
}

static void swap(double *z, size_t i, size_t j) {
  double kept = z[i];
  z[i] = z[j];
  z[j] = kept;
}

static void sort_chains(const support *self, const int *order, double *z) {
  for (bool has_moved = true; has_moved;) {
    has_moved = false;
    for (size_t j = 0; j < self->prior->dimension; j++)
      if (order[j] && order[j] * (z[self->next[j]] - z[j]) < 0) {
        swap(z, j, self->next[j]);
        has_moved = true;
      }
  }
}

void support_draw(const support *self, uint64_t key, double *z) {
  normals_fill(key, z, self->prior->dimension);
  for (size_t j = 0; j < self->prior->dimension; j++)
    z[j] = self->centre[j] + self->spread * z[j];
  sort_chains(self, self->order, z);
}

typedef struct {
  support *found;
  uint64_t key, drawn;
  double *z, *densities; /* a batch, with the possible points first */
  size_t hits;
  error *err;
} search;

static bool keep_possible(search *self, size_t count) {
  size_t d = self->found->prior->dimension;
  self->hits = 0;
  if (!joint_log_densities(self->found->prior, self->z, count, self->densities, self->err))
    return false;
  for (size_t i = 0; i < count; i++)
    if (isfinite(self->densities[i]))
      memmove(self->z + self->hits++ * d, self->z + i * d, d * sizeof(double));
  return true;
}

static bool try_draws(search *self) {
  for (size_t i = 0; i < BATCH; i++)
    support_draw(self->found, key_child(self->key, self->drawn++),
                 self->z + i * self->found->prior->dimension);
  return keep_possible(self, BATCH);
}

/* Parameters with the same prior are treated alike: sorted either way or not, and pushed towards
 * either end or not. Half of the guesses treat all parameters so. */
static void guess(const support *self, uint64_t key, int *order, double *z) {
  const double farthest = 4;
  size_t d = self->prior->dimension;
  pcg32 stream = pcg_from_key(key_child(key, 0));
  double spread = pcg_uniform(&stream) < 0.5 ? 1 : 0.2;
  bool *follows = allocate(d + 1, sizeof *follows), are_alike = pcg_next(&stream) % 2;
  int own = 0;
  double shift = 0;
  normals_fill(key_child(key, 1), z, d);
  for (size_t j = 0; j < d; j++) {
    if (!follows[j] && !(are_alike && j)) {
      own = (int)(pcg_next(&stream) % 3) - 1;
      shift = pcg_next(&stream) % 2 ? farthest * (2 * pcg_uniform(&stream) - 1) : 0;
    }
    for (size_t k = j; !follows[j] && k < d; k = self->next[k]) {
      follows[k] = k > j;
      order[k] = self->next[k] < d ? own : 0;
      z[k] = shift + spread * z[k];
    }
  }
  sort_chains(self, order, z);
  free(follows);
}

static bool find_point(search *self) {
  const prior *before = self->found->prior;
  size_t d = before->dimension;
  int *order = allocate(d, sizeof *order);
  bool ok = true;
  for (int batch = 0; ok && !self->hits && batch < MOST_BATCHES; batch++) {
    for (size_t i = 0; i < BATCH; i++) {
      double *z = self->z + i * d;
      guess(self->found, key_child(self->key, self->drawn++), order, z);
      /* A start may be on the edge of what is possible, so it is moved a little. */
      for (size_t j = 0; batch == BATCH_AT_START && j < d; j++) {
        const unknown *own = &before->unknowns[j];
        double start =
            own->is_flat || isnan(own->start) ? 0 : marginal_to_normal(&own->marginal, own->start);
        z[j] = fmin(fmax(start, -5), 5) + z[j] * pow(10, -1 - 8 * (double)i / BATCH);
      }
    }
    ok = keep_possible(self, BATCH);
  }
  free(order);
  return ok && (self->hits || FAIL(self->err, STATUS_FAILED,
                                   "none of %d points was possible for the %s of %s; give each "
                                   "parameter a start at one that is, or put the priors there",
                                   MOST_BATCHES * BATCH,
                                   before->system->table.log_prior ? "log_prior" : "feasible",
                                   before->system->table.name));
}

/* Leaves only the links across which none of the batch's possible points may be swapped. */
static bool test_links(search *self) {
  enum { TESTS = 64 };
  support *found = self->found;
  size_t d = found->prior->dimension, count = smaller(self->hits, TESTS);
  search swapped = {found, .z = allocate(count * d, sizeof(double)), self->densities,
                    .err = self->err};
  bool ok = true;
  for (size_t j = 0; ok && j < d; j++) {
    if (!found->order[j])
      continue;
    memcpy(swapped.z, self->z, count * d * sizeof(double));
    for (size_t i = 0; i < count; i++)
      swap(swapped.z + i * d, j, found->next[j]);
    ok = keep_possible(&swapped, count);
    found->order[j] = swapped.hits ? 0 : found->order[j];
  }
  free(swapped.z);
  return ok;
}

/* A chain that turned would not have a known number of orders, so it ends there. */
static void count_sorts(support *self) {
  size_t d = self->prior->dimension, *places = allocate(d, sizeof *places);
  self->log_sorts = 0;
  for (size_t j = 0; j < d; j++) {
    if (!self->order[j])
      continue;
    size_t next = self->next[j];
    self->order[next] = self->order[next] == self->order[j] ? self->order[j] : 0;
    places[next] = places[j] + 1;
    self->log_sorts += log((double)places[next] + 1);
  }
  free(places);
}

static bool try_chains(search *self, const double *point) {
  support *found = self->found;
  size_t d = found->prior->dimension;
  for (size_t j = 0; j < d; j++)
    if (found->next[j] < d)
      found->order[j] = point[found->next[j]] > point[j] ? 1 : -1;
  /* Links that held at the point by chance are seen in the sorted draws, and let go. */
  for (double before = -1; self->hits;) {
    if (!test_links(self))
      return false;
    count_sorts(found);
    if (found->log_sorts == before)
      break;
    before = found->log_sorts;
    if (!try_draws(self))
      return false;
  }
  return true;
}

/* A point may be on the edge, where a possible draw near it is not. */
static bool narrow(search *self, const double *point) {
  enum { MOST_HALVINGS = 40 };
  support *found = self->found;
  size_t d = found->prior->dimension;
  memset(found->order, 0, d * sizeof *found->order);
  memcpy(found->centre, point, d * sizeof *point);
  found->log_sorts = 0;
  for (int i = 0; i < MOST_HALVINGS; i++) {
    found->spread /= 2;
    if (!try_draws(self))
      return false;
    if (self->hits >= ENOUGH_NARROW)
      return true;
    if (self->hits)
      memcpy(found->centre, self->z, d * sizeof *point);
  }
  return FAIL(self->err, STATUS_FAILED,
              "the points that are possible for %s have no volume, as with a sum that must equal "
              "1; leave one parameter out, and work it out from the others",
              found->prior->system->table.name);
}

static bool have_same_prior(const unknown *a, const unknown *b) {
  const marginal *p = &a->marginal, *q = &b->marginal;
  return a->unit == b->unit && a->axis.is_log == b->axis.is_log && p->family == q->family &&
         p->low == q->low && p->high == q->high && p->mean == q->mean &&
         p->deviation == q->deviation && p->a == q->a && p->b == q->b;
}

static bool search_rare(search *self) {
  size_t d = self->found->prior->dimension;
  if (!find_point(self))
    return false;
  double *point = memcpy(allocate(d, sizeof *point), self->z, d * sizeof *point);
  bool ok = try_chains(self, point) && (self->hits >= ENOUGH_PLAIN || narrow(self, point));
  free(point);
  return ok;
}

bool support_find(support *self, const prior *before, uint64_t key, error *err) {
  size_t d = before->dimension;
  *self = (support){before, allocate(d, sizeof(double)), 1, allocate(d, sizeof(size_t)),
                    allocate(d, sizeof(int))};
  for (size_t j = 0; j < d; j++)
    for (self->next[j] = j + 1;
         self->next[j] < d &&
         !have_same_prior(&before->unknowns[j], &before->unknowns[self->next[j]]);)
      self->next[j]++;
  search course = {self, key, .z = allocate(BATCH * (d + 1), sizeof(double)), .err = err};
  course.densities = course.z + BATCH * d;
  bool ok = try_draws(&course) && (course.hits >= ENOUGH_PLAIN || search_rare(&course));
  free(course.z);
  return ok;
}

void support_destroy(support *self) {
  free(self->centre);
  free(self->next);
  free(self->order);
}
