/* Sequential Monte Carlo (Del Moral, Doucet and Jasra, 2006), from the support's distribution q to
 * the prior p. It costs no evaluation.
 *
 *   draw from q until there are enough possible points; mass = the share that were
 *   until the temperature b of q^(1 - b) p^b is 1:
 *     raise it as far as leaves half of the points effective; mass *= their mean weight
 *     resample, and move each point by differential evolution (ter Braak, 2006)
 *   if they had to move, move them along any funnel, and measure the mass again by bridge sampling
 */
#include "bayes/posterior/joint.h"

#include "base/pcg.h"
#include "bayes/posterior/bridge_sampling.h"
#include "bayes/posterior/hierarchy.h"
#include "numerics/resampling.h"

#include <stdlib.h>
#include <string.h>

/* Our own. A mass is then known to about 0.05 in its logarithm. */
enum { FOR_A_MASS = 2 * PRIOR_EXAMPLES, MOST_STAGES = 50, MOST_TEMPERED = 50 };
enum { KEY_SUPPORT, KEY_DRAWS, KEY_MOVES, KEY_HIERARCHY, KEY_BRIDGE };

typedef struct {
  const support *from;
  size_t dimension, count;
  double *z, *own, *joint; /* the last two are each point's log densities under q and p */
  double *weights;
  double temperature, reach;
  mass_estimate mass;
  bool has_moved;
  pcg32 stream;
} swarm;

static swarm swarm_create(const support *from, size_t count, uint64_t key) {
  size_t d = from->prior->dimension;
  swarm self = {from,       d,
                count,      allocate(count * (d + 3), sizeof(double)),
                .reach = 1, .stream = pcg_from_key(key_child(key, KEY_MOVES))};
  self.own = self.z + count * d;
  self.joint = self.own + count;
  self.weights = self.joint + count;
  return self;
}

static void swarm_destroy(swarm *self) {
  free(self->z);
}

static void copy_point(swarm *to, size_t place, const swarm *from, size_t index) {
  memcpy(to->z + place * to->dimension, from->z + index * to->dimension,
         to->dimension * sizeof(double));
  to->own[place] = from->own[index];
  to->joint[place] = from->joint[index];
}

static bool judge(swarm *self, error *err) {
  for (size_t i = 0; i < self->count; i++)
    self->own[i] = support_log_density(self->from, self->z + i * self->dimension);
  return joint_log_densities(self->from->prior, self->z, self->count, self->joint, err);
}

static bool populate(swarm *self, swarm *spare, uint64_t key, error *err) {
  size_t filled = 0;
  uint64_t drawn = 0;
  double hits = 0;
  while (filled < self->count) {
    for (size_t i = 0; i < spare->count; i++)
      support_draw(self->from, key_child(key, drawn++), spare->z + i * self->dimension);
    if (!judge(spare, err))
      return false;
    for (size_t i = 0; i < spare->count; i++) {
      hits += isfinite(spare->joint[i]) != 0;
      if (isfinite(spare->joint[i]) && filled < self->count)
        copy_point(self, filled++, spare, i);
    }
  }
  self->mass.log_mass = log(hits / (double)drawn);
  self->mass.variance = 1 / hits - 1 / (double)drawn;
  return true;
}

/* Returns the effective share of the points. */
static double weigh(swarm *self, double rise, double *log_sum) {
  for (size_t i = 0; i < self->count; i++)
    self->weights[i] = rise * (self->joint[i] - self->own[i]);
  return weights_normalise(self->weights, self->count, log_sum) / (double)self->count;
}

/* False if that changes no point's weight. */
static bool heat(swarm *self, swarm *spare) {
  enum { HALVINGS = 30 };
  double left = 1 - self->temperature, rise = left, low = -300, high = log(left), log_sum;
  bool ends = weigh(self, rise, &log_sum) >= 0.5;
  for (int i = 0; !ends && i < HALVINGS; i++) {
    rise = exp(low / 2 + high / 2);
    *(weigh(self, rise, &log_sum) >= 0.5 ? &low : &high) = log(rise);
  }
  self->temperature = ends ? 1 : self->temperature + rise;
  bool are_even = weigh(self, rise, &log_sum) > 1 - 1e-9;
  self->mass.log_mass += log_sum - log((double)self->count);
  if (are_even)
    return false;
  self->has_moved = true;
  self->mass.variance += 1 / (double)self->count;
  size_t *chosen = allocate(self->count, sizeof *chosen);
  resample(self->weights, self->count, pcg_uniform(&self->stream), chosen, self->count);
  for (size_t i = 0; i < self->count; i++)
    copy_point(spare, i, self, chosen[i]);
  for (size_t i = 0; i < self->count; i++)
    copy_point(self, i, spare, i);
  free(chosen);
  return true;
}

/* A step is the difference of two other points, in all coordinates or a few, and of many lengths,
 * since a hierarchy is narrow in one place and wide in another. */
static void propose(swarm *self, size_t index, double *z) {
  size_t d = self->dimension;
  pcg32 *stream = &self->stream;
  const double *a = self->z + pcg_next(stream) % self->count * d,
               *b = self->z + pcg_next(stream) % self->count * d;
  bool is_whole = pcg_next(stream) % 2;
  double moved = is_whole ? (double)d : fmin((double)d, 2);
  double length = self->reach * exp(2 * pcg_uniform(stream) - 1) / sqrt(moved);
  size_t sure = pcg_next(stream) % d, other = pcg_next(stream) % d;
  for (size_t j = 0; j < d; j++)
    z[j] =
        self->z[index * d + j] + (is_whole || j == sure || j == other ? length * (a[j] - b[j]) : 0);
}

static bool move(swarm *self, swarm *spare, error *err) {
  const double best_acceptance = 0.3;
  double b = self->temperature, accepted = 0;
  for (size_t i = 0; i < self->count; i++) {
    propose(self, i, spare->z + i * self->dimension);
  }
  if (!judge(spare, err))
    return false;
  for (size_t i = 0; i < self->count; i++) {
    double gain = (1 - b) * (spare->own[i] - self->own[i]) + b * (spare->joint[i] - self->joint[i]);
    if (log(pcg_uniform(&self->stream)) < gain && isfinite(spare->joint[i])) {
      copy_point(self, i, spare, i);
      accepted++;
    }
  }
  self->reach *= exp(accepted / (double)self->count - best_acceptance);
  return true;
}

/* Where the temperature does not reach 1, as for an improper prior, the points are the first. */
static bool anneal(swarm *self, uint64_t key, error *err) {
  size_t moves = 2 * self->dimension + 6;
  swarm spare = swarm_create(self->from, self->count, key);
  bool ok = populate(self, &spare, key_child(key, KEY_DRAWS), err);
  int stages = self->dimension <= MOST_TEMPERED ? MOST_STAGES : 0;
  for (int stage = 0; ok && self->temperature < 1 && stage <= stages; stage++)
    if (heat(self, &spare))
      for (size_t i = 0; ok && stages && i < moves; i++)
        ok = move(self, &spare, err);
  if (ok && self->temperature == 1 && self->has_moved && stages)
    ok = hierarchy_move(self->from, key_child(key, KEY_HIERARCHY), self->z, self->joint,
                        self->count, err);
  if (ok && self->temperature < 1)
    ok = populate(self, &spare, key_child(key, KEY_DRAWS), err);
  swarm_destroy(&spare);
  return ok;
}

typedef struct {
  bool is_reached;
  double log_mass, error;
} annealed;

static bool draw_points(const prior *self, uint64_t key, bool needs_mass, double *points,
                        size_t wanted, annealed *result, error *err) {
  size_t count = needs_mass ? FOR_A_MASS : PRIOR_EXAMPLES;
  support from;
  bool ok = support_find(&from, self, key_child(key, KEY_SUPPORT), err);
  swarm all = swarm_create(&from, count, key);
  ok = ok && anneal(&all, key, err);
  if (ok && needs_mass && all.has_moved && all.temperature == 1 && all.dimension <= MOST_TEMPERED)
    ok = bridge_sample(self, key_child(key, KEY_BRIDGE), all.z, count, &all.mass, err);
  for (size_t i = 0; ok && i < wanted; i++)
    prior_from_normal(self, all.z + i * count / wanted * self->dimension,
                      points + i * self->dimension);
  *result = (annealed){all.temperature == 1, all.mass.log_mass, sqrt(all.mass.variance)};
  swarm_destroy(&all);
  support_destroy(&from);
  return ok;
}

/* A point that `feasible` rejects has a likelihood of 0, and keeps its share of the prior. */
static bool measure_alone(const prior *self, annealed *result, error *err) {
  simulator system = *self->system;
  prior alone = *self;
  system.table.feasible = NULL;
  alone.system = &system;
  return draw_points(&alone, self->key, true, NULL, 0, result, err);
}

bool prior_prepare(prior *self, error *err) {
  if (!self->is_joint || self->example_count)
    return true;
  const dsml_system *table = &self->system->table;
  bool has_mass = table->log_prior && !self->has_flat;
  self->examples = reallocate(self->examples, PRIOR_EXAMPLES * self->dimension, sizeof(double));
  annealed whole, own;
  if (!draw_points(self, self->key, has_mass, self->examples, PRIOR_EXAMPLES, &whole, err))
    return false;
  own = whole;
  if (has_mass && table->feasible && !measure_alone(self, &own, err))
    return false;
  /* A mass that cannot be told from 1 is most likely just that, by the model's own constants. */
  prior done = *self;
  if (has_mass && own.is_reached && fabs(own.log_mass) > fmax(3 * own.error, 0.1)) {
    done.log_mass = own.log_mass;
    done.log_mass_error = own.error;
  }
  done.are_draws = whole.is_reached;
  done.example_count = PRIOR_EXAMPLES;
  if (!prior_witness(&done, done.witnesses, err))
    return false;
  *self = done;
  return true;
}
