#include "bayes/simulation/checks.h"

#include "base/memory.h"
#include "base/pcg.h"
#include "numerics/algebra.h"
#include "numerics/ranking.h"
#include "space/marginal.h"

#include <stdlib.h>

/* A posterior is right within a tenth of a deviation, and chance adds so many standard errors: it
 * passes them in one test of 2,000. With fewer ranks, an error of half a deviation would pass. */
static const double tolerance = 0.1, by_chance = 3.5, least_ranks = 40;

rank_table ranks_create(size_t most, size_t dimension) {
  double *all = allocate(most * (dimension + 3) + 1, sizeof *all);
  return (rank_table){0, dimension + 1, all, all + most, all + 2 * most};
}

void ranks_destroy(rank_table *self) {
  free(self->weights);
}

void ranks_add(rank_table *self, const proposal *learnt, const double *truth, double weight,
               double distance, uint64_t key) {
  enum { DRAWS = 30 };
  size_t d = learnt->dimension;
  double *ranks = self->ranks + self->count * self->quantities, point[MOST_SIMULATED_UNKNOWNS];
  double height = gaussians_log_density(learnt, truth, NULL);
  pcg32 stream = pcg_from_key(key_child(key, DRAWS));
  for (size_t j = 0; j < d; j++)
    ranks[j] = gaussians_below(learnt, j, truth[j]);
  ranks[d] = pcg_uniform(&stream);
  for (uint64_t i = 0; i < DRAWS; i++) {
    gaussians_draw(learnt, key_child(key, i), point);
    ranks[d] += gaussians_log_density(learnt, point, NULL) > height;
  }
  ranks[d] /= DRAWS + 1;
  self->weights[self->count] = weight;
  self->distances[self->count++] = distance;
}

/* As deviates of the standard normal, ranks show a bias by their mean, and a wrong width by their
 * deviation. That of all unknowns together shows a wrong width by its mean. */
static verdict check_quantity(const rank_table *self, const ranked *order, size_t count,
                              size_t quantity) {
  const double farthest = 4;
  const marginal uniform = marginal_uniform(0, 1);
  double total = 0, squared_weights = 0, sum = 0, squares = 0;
  for (size_t i = 0; i < count; i++) {
    double weight = self->weights[order[i].sample];
    double y =
        marginal_to_normal(&uniform, self->ranks[order[i].sample * self->quantities + quantity]);
    y = fmin(fmax(y, -farthest), farthest);
    total += weight;
    squared_weights += weight * weight;
    sum += weight * y;
    squares += weight * y * y;
  }
  double error_of_mean = sqrt(squared_weights) / total, mean = sum / total,
         deviation = sqrt(squares / total - mean * mean);
  verdict found = {SOUND, (int64_t)quantity};
  if (quantity + 1 == self->quantities) {
    /* The distance from a Gaussian's centre in d dimensions has a deviation of 1 / sqrt(2 d). */
    double per_width = sqrt(2 * (double)quantity);
    if (fabs(mean) > tolerance * per_width + by_chance * error_of_mean)
      found =
          (verdict){mean > 0 ? TOO_NARROW : TOO_WIDE, found.quantity, exp(fabs(mean) / per_width)};
  } else if (fabs(mean) > tolerance + by_chance * error_of_mean) {
    found = (verdict){BIASED, found.quantity, fabs(mean)};
  } else if (fabs(log(deviation)) > tolerance + by_chance * error_of_mean * M_SQRT1_2) {
    found =
        (verdict){deviation > 1 ? TOO_NARROW : TOO_WIDE, found.quantity, exp(fabs(log(deviation)))};
  }
  return found;
}

/* A fit is right on average nearly by construction, so those nearest the data are checked alone
 * too. */
verdict check_ranks(const rank_table *self) {
  if ((double)self->count < least_ranks)
    return (verdict){TOO_FEW};
  ranked *order = allocate(self->count, sizeof *order);
  rank_losses(self->distances, self->count, order);
  verdict found = {SOUND};
  for (size_t count = self->count; (double)count >= least_ranks; count /= 4)
    for (size_t quantity = 0; !found.fault && quantity < self->quantities; quantity++)
      found = check_quantity(self, order, count, quantity);
  free(order);
  return found;
}

static double distance_to_nearest(const examples *source, size_t row) {
  enum { MOST_COMPARED = 4000 };
  size_t n = source->width;
  const double *own = source->features + row * n;
  double least = INFINITY;
  for (size_t i = source->count - smaller(source->count, MOST_COMPARED); i < source->count; i++) {
    double square = example_fold(source, i) == KEPT_ASIDE ? INFINITY : 0;
    for (size_t j = 0; j < n && square < least; j++)
      square += pow(own[j] - source->features[i * n + j], 2);
    least = fmin(least, square);
  }
  return sqrt(least);
}

/* The data lie in the middle of the focus, so they are further from their nearest simulation than
 * all of n others less than once in n times. */
verdict check_likeness(const examples *source) {
  enum { MOST_OTHERS = 500 };
  double own = distance_to_nearest(source, source->count), farthest = 0, others = 0;
  for (size_t i = source->count; i-- > 0 && others < MOST_OTHERS && farthest < own;)
    if (example_fold(source, i) == KEPT_ASIDE) {
      farthest = fmax(farthest, distance_to_nearest(source, i));
      others++;
    }
  return (verdict){source->is_unseen || own > farthest * (1 + 10 / others) ? UNLIKE : SOUND};
}
