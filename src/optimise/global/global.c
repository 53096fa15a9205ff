/* To fill some places:
 *
 *   take each pending point to score what is expected of it
 *   for each place:
 *     while too little is known, take the candidate that fills the space most evenly
 *     else draw candidates all over, and at many radii around the best points
 *          climb from the one with the most expected improvement, times its chance to be feasible
 *     take that point as pending too
 *
 * Expected improvement is from Jones, Schonlau and Welch (1998), its product with a chance from
 * Schonlau (1997), and the believer from Ginsbourger, Le Riche and Carraro (2010). */
#include "optimise/global/global.h"

#include <stdlib.h>
#include <string.h>

/* Our own. Candidates come in blocks of GP_LANES, and a place in a round gets fewer than a lone
 * one. Radii are in lengths. */
enum { LONE_BLOCKS = 6, ROUND_BLOCKS = 4, FILLING_BLOCKS = 2, MOST_BLOCKS = 64 };
static const double least_radius = 0.01, most_radius = 0.8, climbing_factor = 0.5;
enum { FIRST_POINTS = 8 }; /* that only fill the space */
/* No failure ever refutes the gain that is expected where the model fails, so at face value its
 * chance would let that gain draw most points over the edge. */
static const double failure_weight = 8;
static const double least_trusted_gain = -15; /* its log, in deviations: 5 of them to go */

typedef struct {
  beliefs *beliefs;
  evaluator *known;
  pcg32 stream;
  size_t d;
  double *points; /* the recent ones, and then the pending */
  size_t count, expected;
  size_t explorers; /* those of them that are not a descent's, nor a repeat */
  double record;

  double candidates[GP_LANES * GP_MOST_DIMENSIONS];
  char *values; /* of the candidates, and then of the leader */
  double leader[GP_MOST_DIMENSIONS], merit;
} picking;

double global_bytes(const search_settings *settings) {
  const double side = MOST_MODELLED + MOST_BELIEVED + GP_LANES + GP_MOST_DIMENSIONS;
  size_t models = smaller(MODELS, OF_CONSTRAINTS + settings->constraints->count);
  return sizeof(double) * side * side * (double)(models + 1);
}

void global_create(global_model *self, evaluator *known) {
  self->known = known;
  beliefs_create(&self->beliefs, known);
}

static void *values_of(const picking *self, size_t lane) {
  return self->values + lane * self->known->settings->space.field->bytes;
}

static bool explores(int64_t source) {
  return source != FROM_LOCAL && source != FROM_DUEL && source != FROM_REPEAT;
}

static void add_pending(picking *self, const point_table *table, size_t row) {
  self->points = reallocate(self->points, (self->count + 1) * self->d, sizeof *self->points);
  cube_locate(&self->beliefs->cube, point_values(table, row),
              self->points + self->count++ * self->d);
  self->explorers += explores(table->sources[row]);
}

static bool is_new(const picking *self, size_t lane) {
  const double apart = same_place * same_place;
  for (size_t i = 0; i < self->count; i++)
    if (cube_distance(&self->beliefs->cube, self->candidates + lane * self->d,
                      self->points + i * self->d, apart) <= apart)
      return false;
  uint64_t digest = point_digest(self->known->settings->space.field, values_of(self, lane));
  return point_archive_find(&self->known->archive, digest) == NO_POINT;
}

/* The system is asked only about a candidate that would take the lead. */
static void offer_candidates(picking *self, const double *merits) {
  double losses[GP_LANES];
  ranked order[GP_LANES];
  for (size_t lane = 0; lane < GP_LANES; lane++)
    losses[lane] = isnan(merits[lane]) ? INFINITY : -merits[lane];
  rank_losses(losses, GP_LANES, order);
  for (size_t i = 0; i < GP_LANES && -order[i].loss > self->merit; i++) {
    size_t lane = order[i].sample;
    if ((self->known->answer.noisy || is_new(self, lane)) &&
        feasibility_allows(&self->known->feasibility, values_of(self, lane))) {
      self->merit = merits[lane];
      memcpy(self->leader, self->candidates + lane * self->d, self->d * sizeof(double));
      memcpy(values_of(self, GP_LANES), values_of(self, lane),
             self->known->settings->space.field->bytes);
    }
  }
}

typedef enum { ALL_OVER, AROUND_THE_BEST, AROUND_THE_LEADER } candidate_origin;

static void draw_candidates(picking *self, candidate_origin origin) {
  const beliefs *model = self->beliefs;
  for (size_t lane = 0; lane < GP_LANES; lane++) {
    double *point = self->candidates + lane * self->d;
    if (origin == ALL_OVER || !model->count) {
      cube_draw(&model->cube, &self->stream, point);
    } else {
      /* Most are near one of the first few. */
      double rank = pow((double)model->count, pow(pcg_uniform(&self->stream), 2)) - 1;
      double radius = most_radius * pow(least_radius / most_radius, pcg_uniform(&self->stream));
      size_t row = model->order[(size_t)rank].sample;
      memcpy(point, origin == AROUND_THE_LEADER ? self->leader : beliefs_point(model, row),
             self->d * sizeof *point);
      cube_perturb(&model->cube, &self->stream, model->models[OF_LOSS].process.lengths,
                   origin == AROUND_THE_LEADER ? radius * climbing_factor : radius, point);
    }
    cube_settle(&model->cube, point, values_of(self, lane));
  }
}

static void try_filling(picking *self, candidate_origin origin) {
  double merits[GP_LANES];
  size_t others = smaller(self->count, MOST_MODELLED);
  draw_candidates(self, origin);
  for (size_t lane = 0; lane < GP_LANES; lane++)
    merits[lane] = -cube_crowding(&self->beliefs->cube, self->candidates + lane * self->d,
                                  self->points + (self->count - others) * self->d, others);
  offer_candidates(self, merits);
}

/* The model's odds against a gain are not to be trusted far, so they are made to grow slowly. Where
 * no gain is in sight, the search then goes where it knows least and is unlikely to fail. */
static double log_gain(double z) {
  double gain = log_normal_improvement(z);
  return gain > least_trusted_gain ? gain : least_trusted_gain - log1p(least_trusted_gain - gain);
}

/* A score teaches little where the noise is more than the doubt, hence the factor of Huang, Allen,
 * Notz and Zeng (2006). */
static void try_improving(picking *self, candidate_origin origin) {
  const gaussian_process *process = &self->beliefs->models[OF_LOSS].process;
  double merits[GP_LANES], noise = process->noise * process->variance;
  gp_forecast loss;
  draw_candidates(self, origin);
  beliefs_predict(self->beliefs, self->candidates, GP_LANES, failure_weight, &loss, merits);
  for (size_t lane = 0; lane < GP_LANES; lane++) {
    double variance = loss.variances[lane], deviation = sqrt(variance), total = variance + noise;
    double gain = log_gain((self->record - loss.means[lane]) / deviation);
    merits[lane] += gain + log(deviation) + log(variance / (total + sqrt(total * noise)));
  }
  offer_candidates(self, merits);
}

/* Whether the models have enough to go by: points from all over, and some difference among them. */
static bool knows_enough(const picking *self) {
  const beliefs *model = self->beliefs;
  size_t wanted = smaller(FIRST_POINTS, 2 * self->d + 2);
  return model->is_informed && model->count >= wanted && self->explorers >= wanted;
}

/* Returns whether it found a point. Once the models can take no more pending points, a hasty
 * choice keeps the picks apart. */
static bool pick(picking *self, int blocks) {
  size_t recent = self->known->archive.recent.count;
  bool improves = knows_enough(self);
  while (improves && self->expected < smaller(self->count - recent, MOST_BELIEVED)) {
    const double *pending = self->points + (recent + self->expected++) * self->d;
    self->record = fmin(self->record, beliefs_expect(self->beliefs, pending));
  }
  bool is_hasty = self->count - recent > MOST_BELIEVED;
  int drawn = is_hasty ? 1 : improves ? blocks : FILLING_BLOCKS;
  self->merit = -INFINITY;
  for (int i = 0; i < drawn || (i < MOST_BLOCKS && self->merit == -INFINITY); i++)
    if (improves)
      try_improving(self, i % 8 == 2 ? ALL_OVER : AROUND_THE_BEST);
    else /* where `feasible` allows little, the known points show the way */
      try_filling(self, i < MOST_BLOCKS / 2 ? ALL_OVER : AROUND_THE_BEST);
  for (int i = 0; improves && !is_hasty && i < blocks && self->merit > -INFINITY; i++)
    try_improving(self, AROUND_THE_LEADER);
  return self->merit > -INFINITY;
}

/* Many full models would take too long. */
static int round_blocks(const beliefs *model) {
  size_t points = 0;
  for (size_t i = 0; i < MODELS; i++)
    points += model->models[i].is_used * model->count;
  return points > (size_t)2 * MOST_MODELLED ? ROUND_BLOCKS / 2 : ROUND_BLOCKS;
}

static void propose(void *state, uint64_t key, size_t places, point_table *to) {
  global_model *model = state;
  evaluator *known = model->known;
  const point_table *recent = &known->archive.recent;
  const search_space *space = &known->settings->space;
  beliefs_refresh(&model->beliefs);
  picking self = {
      &model->beliefs,
      known,
      pcg_from_key(key_child(key, evaluator_key(known, KEY_GLOBAL, (int64_t)to->count))),
      space->dimension,
      allocate(recent->count * space->dimension, sizeof(double)),
      recent->count,

      .record = model->beliefs.record,
      .values = allocate(GP_LANES + 1, space->field->bytes)};
  memcpy(self.points, model->beliefs.points, self.count * self.d * sizeof *self.points);
  for (size_t row = 0; row < recent->count; row++)
    self.explorers += explores(recent->sources[row]);
  point_table pending = evaluator_pending(known, to);
  for (size_t row = 0; row < pending.count; row++)
    add_pending(&self, &pending, row);
  points_destroy(&pending);
  int blocks = places > 1 || self.count > recent->count ? round_blocks(self.beliefs) : LONE_BLOCKS;
  for (size_t i = 0; i < places && pick(&self, blocks); i++)
    add_pending(&self, to, points_add_values(to, values_of(&self, GP_LANES), FROM_GLOBAL));
  free(self.points);
  free(self.values);
}

size_t global_estimate(global_model *self) {
  beliefs_refresh(&self->beliefs);
  const point_table *recent = &self->known->archive.recent;
  for (size_t i = 0; i < self->beliefs.feasible; i++) {
    size_t row = self->beliefs.order[i].sample;
    if (recent->sources[row] != FROM_IMPORT ||
        feasibility_allows(&self->known->feasibility, point_values(recent, row)))
      return row;
  }
  return NO_POINT;
}

loss_estimate global_estimate_at(global_model *self, const void *values) {
  beliefs_refresh(&self->beliefs);
  if (!self->beliefs.has_score)
    return (loss_estimate){NAN, NAN};
  gaussian_process *process = &self->beliefs.models[OF_LOSS].process;
  double point[GP_MOST_DIMENSIONS];
  gp_forecast loss;
  cube_locate(&self->beliefs.cube, values, point);
  gp_predict(process, point, 1, &loss);
  double centre = loss.means[0], deviation = sqrt(loss.variances[0]);
  double noise = process->noise * process->variance;
  return (loss_estimate){warp_mean(&process->warp, centre, noise + loss.variances[0]),
                         (warp_mean(&process->warp, centre + deviation, noise) -
                          warp_mean(&process->warp, centre - deviation, noise)) /
                             2};
}

static search_progress observe(void *state, point_rows scored) {
  return GOES_ON;
}

static void bind(void *state, archive *store) {}

static void destroy(void *state) {
  beliefs_destroy(&((global_model *)state)->beliefs);
}

const proposer global_proposer = {propose, observe, bind, destroy};
