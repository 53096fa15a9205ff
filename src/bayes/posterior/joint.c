/* Sequential Monte Carlo (Del Moral, Doucet and Jasra, 2006), from the support's distribution q to
 * the prior p. It costs no evaluation.
 *
 *   draw from q until there are enough possible points; mass = the share that were
 *   until the temperature b of q^(1 - b) p^b is 1:
 *     raise it as far as leaves half of the points effective; mass *= their mean weight
 *     resample, and move each point by differential evolution (ter Braak, 2006)
 *   if they had to move, until the mass is known well enough:
 *     find coordinates without a funnel, and move the points there, for longer each time
 *     if they have forgotten where they were, measure the mass anew by bridge sampling;
 *       its error grows with the points at the mouth of a neck that those coordinates leave
 */
#include "bayes/posterior/joint.h"

#include "base/normal.h"
#include "base/pcg.h"
#include "bayes/posterior/bridge_sampling.h"
#include "bayes/posterior/hierarchy.h"
#include "bayes/posterior/mixture_fit.h"
#include "bayes/posterior/support.h"
#include "numerics/ranking.h"
#include "numerics/resampling.h"

#include <stdlib.h>
#include <string.h>

/* Our own. The errors are those of the logarithm of a mass. */
enum { FOR_A_MASS = 2 * PRIOR_EXAMPLES, MOST_STAGES = 50, FIRST_MOVES = 12, MOST_SPELLS = 11 };
static const double ample_error = 0.03, greatest_error = 0.1;
static const double unseen = 0.03; /* a neck that holds so little may be missed by mixed points */
enum { KEY_SUPPORT, KEY_DRAWS, KEY_MOVES, KEY_SETTLING, KEY_BRIDGE };

typedef struct {
  const support *from;
  size_t dimension, count;
  double *z, *own, *joint; /* the last two are each point's log densities under q and p */
  double *weights;
  double temperature, reach;
  mass_estimate mass;
  bool has_moved;
  pcg32 stream;
  const hierarchy *chart; /* once the temperature is 1, z holds its coordinates */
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
  if (self->chart)
    return hierarchy_log_densities(self->chart, self->z, self->count, self->joint, err);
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

/* Each half of the points is offered draws from a mixture that was fitted to the other. */
static bool leap(swarm *self, swarm *spare, const proposal *mixtures, uint64_t key, error *err) {
  size_t d = self->dimension, half = self->count / 2;
  for (size_t i = 0; i < self->count; i++)
    proposal_draw(&mixtures[i < half], key_child(key, i), spare->z + i * d);
  if (!judge(spare, err))
    return false;
  for (size_t i = 0; i < self->count; i++) {
    const proposal *mixture = &mixtures[i < half];
    double gain = spare->joint[i] - proposal_log_density(mixture, spare->z + i * d) -
                  self->joint[i] + proposal_log_density(mixture, self->z + i * d);
    if (log(pcg_uniform(&self->stream)) < gain)
      copy_point(self, i, spare, i);
  }
  return true;
}

/* Each point is offered a scale from that one's own prior, which its members follow. That goes as
 * deep into a neck as the chart holds, where steps would take long. */
static bool rescale(swarm *self, swarm *spare, size_t j, error *err) {
  size_t d = self->dimension;
  memcpy(spare->z, self->z, self->count * d * sizeof(double));
  for (size_t i = 0; i < self->count; i++)
    spare->z[i * d + j] = pcg_normal(&self->stream);
  if (!judge(spare, err))
    return false;
  for (size_t i = 0; i < self->count; i++) {
    double from = self->z[i * d + j], to = spare->z[i * d + j];
    if (log(pcg_uniform(&self->stream)) <
        spare->joint[i] - self->joint[i] + (to * to - from * from) / 2)
      copy_point(self, i, spare, i);
  }
  return true;
}

static void point_of(const swarm *self, size_t index, double *point) {
  if (self->chart)
    hierarchy_to_point(self->chart, self->z + index * self->dimension, point);
  else
    prior_from_normal(self->from->prior, self->z + index * self->dimension, point);
}

static bool change_chart(swarm *self, swarm *spare, hierarchy *chart, error *err) {
  size_t d = self->dimension;
  for (size_t i = 0; i < self->count; i++)
    point_of(self, i, spare->z + i * d);
  hierarchy_fit(chart, self->from->prior, spare->z, self->count);
  for (size_t i = 0; i < self->count; i++)
    hierarchy_from_point(chart, spare->z + i * d, self->z + i * d);
  self->chart = spare->chart = chart;
  return judge(self, err);
}

/* Whether a column is spread as it was, and each of its rows has forgotten where it was. By ranks,
 * for the sake of long tails. The limits are our own, and 4 standard errors or more. */
static bool is_renewed(const double *before, const double *after, size_t count, size_t stride) {
  double *both = allocate(2 * count, sizeof *both), memory = 0, shift = 0, growth = 0;
  ranked *order = allocate(2 * count, sizeof *order);
  for (size_t i = 0; i < count; i++) {
    both[i] = before[i * stride];
    both[count + i] = after[i * stride];
  }
  rank_losses(both, 2 * count, order);
  for (size_t i = 0; i < 2 * count; i++)
    both[order[i].sample] = (double)i / (double)count - 1;
  for (size_t i = 0; i < count; i++) {
    memory += 3 * both[i] * both[count + i];
    shift += both[count + i] - both[i];
    growth += fabs(both[count + i]) - fabs(both[i]);
  }
  free(order);
  free(both);
  return fmax(memory / 2, fmax(fabs(shift), 2 * fabs(growth))) < 3.3 * sqrt((double)count);
}

/* One spell of moves under the whole prior. */
static bool stir(swarm *self, swarm *spare, size_t moves, uint64_t key, bool *has_mixed,
                 error *err) {
  size_t d = self->dimension, n = self->count, room = MOST_COMPONENTS * component_size(d);
  double *before = allocate(n * (d + 1) + 2 * room, sizeof *before);
  memcpy(before, self->z, n * d * sizeof *before);
  memcpy(before + n * d, self->joint, n * sizeof *before);
  proposal mixtures[2];
  for (size_t i = 0; i < n; i++)
    self->weights[i] = 1;
  for (size_t side = 0; side < 2; side++) {
    mixtures[side] = (proposal){d, 0, before + n * (d + 1) + side * room};
    mixture_fit(&(cloud){d, n / 2, self->z + side * n / 2 * d, self->weights}, &mixtures[side]);
  }
  bool ok = true;
  const hierarchy *chart = self->chart;
  for (size_t i = 0; ok && i < moves; i++)
    ok = i % 4 == 0 && chart->scale_count
             ? rescale(self, spare, chart->scales[i / 4 % chart->scale_count], err)
         : i % 2 && mixtures[0].count && mixtures[1].count
             ? leap(self, spare, mixtures, key_child(key, i), err)
             : move(self, spare, err);
  *has_mixed = is_renewed(before + n * d, self->joint, n, 1);
  for (size_t j = 0; j < d; j++)
    *has_mixed &= is_renewed(before + j, self->z + j, n, d);
  free(before);
  return ok;
}

/* The share of the mass that lies deeper in a neck than the points have come. It is about as much
 * as they have at its mouth, or else what a scale's own prior has there and they lack. */
static double beyond_mouth(const swarm *self) {
  const double by_chance = 0.008, per_mouth = 1.5, narrowest = 0.1; /* our own */
  double most = per_mouth * fmax(self->mass.in_neck, 0), point[MOST_UNKNOWNS];
  ranked *order = allocate(self->count, sizeof *order);
  for (size_t j = 0; self->mass.in_neck > by_chance && j < self->dimension; j++) {
    double power = hierarchy_power(self->chart, j);
    if (!power)
      continue;
    for (size_t i = 0; i < self->count; i++) {
      point_of(self, i, point);
      self->weights[i] = copysign(1, power) *
                         marginal_to_normal(&self->from->prior->unknowns[j].marginal, point[j]);
    }
    rank_losses(self->weights, self->count, order);
    double edge = order[(size_t)(narrowest * (double)self->count)].loss;
    most = fmax(most, log((1 - narrowest) / (erfc(edge * M_SQRT1_2) / 2)));
  }
  free(order);
  return most;
}

/* Tempering leaves the points at the mouth of a funnel, with a mass that is too low and no sign of
 * that. So the mass is taken only from points that have mixed, and without them it is unknown. */
static bool settle(swarm *self, swarm *spare, hierarchy *chart, uint64_t key, bool needs_mass,
                   error *err) {
  mass_estimate sum = {0};
  double taken = 0, variance = INFINITY, missed = 0;
  size_t moves = FIRST_MOVES, spells = needs_mass ? MOST_SPELLS : MOST_SPELLS / 2;
  for (size_t spell = 0;
       spell < spells && (variance > pow(ample_error, 2) || missed > 1.5 * unseen); spell++) {
    uint64_t own = key_child(key, spell);
    bool has_mixed;
    if (!change_chart(self, spare, chart, err) ||
        !stir(self, spare, moves, key_child(own, KEY_MOVES), &has_mixed, err))
      return false;
    if (!has_mixed) {
      moves += moves / 2;
      continue;
    }
    if (!needs_mass)
      break;
    if (!bridge_sample(chart, key_child(own, KEY_BRIDGE), self->z, self->count, &self->mass, err))
      return false;
    if (missed > 1.5 * unseen) /* the points have gone deeper since */
      sum = (mass_estimate){0}, taken = 0;
    missed = beyond_mouth(self);
    sum.log_mass += self->mass.log_mass;
    sum.variance += self->mass.variance;
    variance = sum.variance / pow(++taken, 2);
  }
  self->mass = (mass_estimate){taken ? sum.log_mass / taken : self->mass.log_mass,
                               variance + pow(fmax(unseen, missed), 2)};
  return true;
}

/* Where the temperature does not reach 1, as for an improper prior, the points are the first. */
static bool anneal(swarm *self, hierarchy *chart, uint64_t key, bool needs_mass, error *err) {
  size_t moves = 2 * self->dimension + 6;
  swarm spare = swarm_create(self->from, self->count, key);
  bool ok = populate(self, &spare, key_child(key, KEY_DRAWS), err);
  int stages = self->dimension > MOST_UNKNOWNS ? 0 : needs_mass ? 3 * MOST_STAGES : MOST_STAGES;
  for (int stage = 0; ok && self->temperature < 1 && stage <= stages; stage++)
    if (heat(self, &spare))
      for (size_t i = 0; ok && stages && i < moves; i++)
        ok = move(self, &spare, err);
  if (ok && self->temperature == 1 && self->has_moved && stages)
    ok = settle(self, &spare, chart, key_child(key, KEY_SETTLING), needs_mass, err);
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
  hierarchy chart;
  bool ok = support_find(&from, self, key_child(key, KEY_SUPPORT), err);
  swarm all = swarm_create(&from, count, key);
  ok = ok && anneal(&all, &chart, key, needs_mass, err);
  for (size_t i = 0; ok && i < wanted; i++)
    point_of(&all, i * count / wanted, points + i * self->dimension);
  bool is_reached = all.temperature == 1;
  *result =
      (annealed){is_reached, all.mass.log_mass, is_reached ? sqrt(all.mass.variance) : INFINITY};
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
  if (has_mass && own.is_reached && fabs(own.log_mass) > fmin(3 * own.error, greatest_error) + 1e-9)
    done.log_mass = own.log_mass;
  done.log_mass_error = has_mass ? own.error : 0;
  done.are_draws = whole.is_reached;
  done.example_count = PRIOR_EXAMPLES;
  if (!prior_witness(&done, done.witnesses, err))
    return false;
  *self = done;
  return true;
}

const char *prior_fault(const prior *self) {
  return self->log_mass_error <= greatest_error
             ? NULL
             : "the mass of log_prior could not be measured to 10%, so the evidence is unknown; "
               "write a hierarchy as member = level + scale * z, or give its members no prior of "
               "their own, as in member = {}, and log_prior its constants";
}
