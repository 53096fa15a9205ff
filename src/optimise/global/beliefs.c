#include "optimise/global/beliefs.h"

#include "base/bytes.h"

#include <stdlib.h>
#include <string.h>

/* Our own. Hyperparameters are fitted to fewer points, and only so often. */
enum { MOST_FITTED = 200, FITS_PER_DOUBLING = 8 };
enum { ELITE = 16 };
/* A loss so many times farther from the best than the usual ones only stands for a failure. */
static const double stand_in_factor = 1e9;
/* Under noise an answer is judged so many deviations worse than its mean. */
static const double caution = 1;

void beliefs_create(beliefs *self, const evaluator *known) {
  size_t constraints = known->settings->constraints->count;
  *self = (beliefs){known, .binding = allocate(constraints, sizeof(ranked)),
                    .excess_sizes = allocate(constraints, sizeof(double))};
  cube_create(&self->cube, &known->settings->space);
}

void beliefs_destroy(beliefs *self) {
  for (size_t model = 0; model < MODELS; model++)
    gp_destroy(&self->models[model].process);
  free(self->points);
  free(self->binding);
  free(self->excess_sizes);
}

static const point_table *recent_of(const beliefs *self) {
  return &self->known->archive.recent;
}

static double excess_at(const beliefs *self, size_t item, size_t row) {
  return constraint_excess(&self->known->settings->constraints->items[item],
                           point_outputs(recent_of(self), row));
}

static bool is_feasible(const beliefs *self, size_t row) {
  return constraints_are_met_at(self->known->settings->constraints,
                                point_standing(recent_of(self), row));
}

/* A constraint binds by how often it has kept a point from being the answer. */
static void rank_constraints(beliefs *self, size_t rows) {
  const double *losses = recent_of(self)->losses;
  size_t count = self->known->settings->constraints->count;
  double best = INFINITY, *slackness = allocate(count, sizeof *slackness);
  for (size_t row = 0; count && row < rows; row++)
    best = is_feasible(self, row) ? fmin(best, losses[row]) : best;
  for (size_t item = 0; item < count; item++) {
    double logs = 0, terms = 0;
    for (size_t row = 0; row < rows; row++) {
      double excess = excess_at(self, item, row);
      slackness[item] -= excess > 0 && !(isfinite(losses[row]) && losses[row] > best);
      logs += isnormal(excess) ? log(fabs(excess)) : 0;
      terms += isnormal(excess) != 0;
    }
    self->excess_sizes[item] = exp(logs / fmax(terms, 1));
  }
  rank_losses(slackness, count, self->binding);
  free(slackness);
}

/* NaN if the row tells this model nothing. */
static double value_for(const beliefs *self, size_t model, size_t row) {
  size_t count = self->known->settings->constraints->count;
  double loss = recent_of(self)->losses[row], worst = NAN;
  if (model == OF_LOSS)
    return loss < self->ceiling ? loss : NAN;
  if (model == OF_FAILURE) {
    bool has_failed = !(loss < self->ceiling);
    for (size_t item = 0; item < count; item++)
      has_failed |= isnan(excess_at(self, item, row));
    return has_failed ? 1 : -1;
  }
  size_t first = model - OF_CONSTRAINTS, end = model + 1 < MODELS ? first + 1 : count;
  for (size_t place = first; place < smaller(end, count); place++) {
    size_t item = self->binding[place].sample;
    worst = fmax(worst, excess_at(self, item, row) / self->excess_sizes[item]);
  }
  return worst;
}

static double distance(const beliefs *self, size_t a, size_t b, double enough) {
  return cube_distance(&self->cube, beliefs_point(self, a), beliefs_point(self, b), enough);
}

/* Under noise the best score may be luck, so this is the most central of the best. */
static size_t centre_of(const beliefs *self, const ranked *order) {
  size_t centre = order[0].sample;
  double least = INFINITY;
  for (size_t i = 0; self->known->answer.noisy && i < ELITE; i++) {
    double sum = 0;
    for (size_t k = 0; k < ELITE; k++)
      sum += sqrt(distance(self, order[i].sample, order[k].sample, INFINITY));
    centre = sum < least ? order[i].sample : centre;
    least = fmin(least, sum);
  }
  return centre;
}

/* Chooses among the first rows, and returns how many. If there are too many, two thirds are the
 * nearest to the best, and the rest are from all over. Choosing by score would choose luck. */
static size_t choose_rows(const beliefs *self, size_t rows, size_t most, size_t *chosen) {
  const double apart = same_place * same_place;
  double *keys = allocate(rows, sizeof *keys);
  ranked *order = allocate(2 * rows, sizeof *order), *by_distance = order + rows;
  for (size_t row = 0; row < rows; row++)
    keys[row] = point_standing(recent_of(self), row);
  rank_losses(keys, rows, order);
  size_t count = 0;
  for (size_t i = 0; i < rows; i++) {
    size_t k = self->known->answer.noisy ? count : 0;
    while (k < count && distance(self, order[i].sample, order[k].sample, apart) > apart)
      k++;
    if (k == count)
      order[count++] = order[i];
  }
  for (size_t i = 0; i < smaller(count, most); i++)
    chosen[i] = order[i].sample;
  if (count > most) {
    size_t centre = centre_of(self, order), near = 2 * most / 3;
    for (size_t i = 0; i < count; i++) /* repeats of one point tie, and go by age */
      keys[i] = distance(self, centre, order[i].sample, INFINITY) + 1e-15 * (double)order[i].sample;
    rank_losses(keys, count, by_distance);
    for (size_t i = 0; i < most; i++) {
      size_t place = i < near ? i : near + (i - near) * (count - near) / (most - near);
      chosen[i] = order[by_distance[place].sample].sample;
    }
  }
  free(keys);
  free(order);
  return smaller(count, most);
}

/* `room` takes the values, and then the points. */
static gp_data gather(const beliefs *self, size_t model, const size_t *rows, size_t count,
                      double *room) {
  size_t d = self->cube.domain.dimension;
  gp_data data = {room + count, room};
  for (size_t i = 0; i < count; i++) {
    double value = room[data.count] = value_for(self, model, rows[i]);
    if (isnan(value))
      continue;
    if (model == OF_LOSS && (!data.count || value < data.origin))
      data.origin = value;
    memcpy(room + count + d * data.count++, beliefs_point(self, rows[i]), d * sizeof *room);
  }
  return data;
}

/* What the hyperparameters are fitted to. */
static gp_data gather_first(const beliefs *self, size_t model, size_t rows, double *room) {
  size_t chosen[MOST_FITTED];
  return gather(self, model, chosen, choose_rows(self, rows, MOST_FITTED, chosen), room);
}

static void find_ceiling(beliefs *self, size_t rows, double *room) {
  self->ceiling = INFINITY;
  gp_data data = gather_first(self, OF_LOSS, rows, room);
  warp all[WARPS];
  warps_create(all, data.values, data.count, data.origin);
  if (gp_data_varies(data))
    self->ceiling = data.origin + stand_in_factor * all->limit;
}

/* A hazard that no point has met needs no model. */
static void update_model(beliefs *self, size_t model, const size_t *rows, size_t fitted_rows,
                         double *room) {
  gaussian_process *process = &self->models[model].process;
  bool is_used = model == OF_LOSS;
  for (size_t i = 0; !is_used && i < self->count; i++)
    is_used = value_for(self, model, rows[i]) > 0;
  self->models[model].is_used = is_used;
  if (!is_used)
    return;
  if (!process->capacity)
    gp_create(process, &self->cube.domain, MOST_MODELLED + MOST_BELIEVED);

  if (!self->models[model].is_fitted) {
    gp_fit(process, gather_first(self, model, fitted_rows, room),
           self->known->answer.noisy || model == OF_FAILURE);
    self->models[model].is_fitted = true;
  }
  gp_data data = gather(self, model, rows, self->count, room);
  gp_condition(process, data);
  self->is_informed |= gp_data_varies(data);
  if (model == OF_LOSS)
    self->has_score = data.count;
  /* Nothing more is to be learnt where a point has told nothing. */
  for (size_t i = 0; i < self->count; i++)
    if (isnan(value_for(self, model, rows[i])))
      gp_believe(process, beliefs_point(self, rows[i]));
  self->models[model].count = process->count;
}

/* Whether a point fails may be chance, but a constraint is on the mean of its output. */
void beliefs_predict(beliefs *self, const double *points, size_t count, double failure_weight,
                     gp_forecast *loss, double *log_chances) {
  gp_predict(&self->models[OF_LOSS].process, points, count, loss);
  memset(log_chances, 0, count * sizeof *log_chances);
  for (size_t model = OF_FAILURE; model < MODELS; model++) {
    gaussian_process *process = &self->models[model].process;
    double weight = model == OF_FAILURE ? failure_weight : 1;
    if (!self->models[model].is_used || !weight)
      continue;
    gp_forecast hazard;
    gp_predict(process, points, count, &hazard);
    double noise = model == OF_FAILURE ? process->noise * process->variance : 0;
    for (size_t i = 0; i < count; i++)
      log_chances[i] +=
          weight * log_normal_below(-hazard.means[i] / sqrt(hazard.variances[i] + noise));
  }
}

/* First come the rows that are feasible, by their loss, and then the others by their chance. Under
 * noise the models must agree that a row is, and they give its loss. */
static void rank_rows(beliefs *self, const size_t *rows) {
  const double beyond_losses = 1e3, likely = 0.8;
  const gaussian_process *process = &self->models[OF_LOSS].process;
  size_t d = self->cube.domain.dimension;
  bool noisy = self->known->answer.noisy;
  double keys[MOST_MODELLED] = {0}, points[GP_LANES * GP_MOST_DIMENSIONS], log_chances[GP_LANES];
  double best = INFINITY, worst = -INFINITY;
  self->feasible = 0;
  for (size_t first = 0; first < self->count; first += GP_LANES) {
    size_t count = smaller(GP_LANES, self->count - first);
    for (size_t i = 0; i < count; i++)
      memcpy(points + i * d, beliefs_point(self, rows[first + i]), d * sizeof *points);
    gp_forecast loss;
    beliefs_predict(self, points, count, 0, &loss, log_chances);
    for (size_t i = 0; i < count; i++) {
      size_t row = rows[first + i];
      bool counts = is_feasible(self, row) && (!noisy || log_chances[i] > log(likely));
      keys[first + i] = !counts ? beyond_losses * (is_feasible(self, row) ? 2 - exp(log_chances[i])
                                                                          : 3 - log_chances[i])
                        : noisy ? loss.means[i] + caution * sqrt(loss.variances[i])
                                : warp_apply(&process->warp, recent_of(self)->losses[row]);
      self->feasible += is_feasible(self, row);
      best = counts ? fmin(best, loss.means[i]) : best;
      worst = fmax(worst, loss.means[i]);
    }
  }

  rank_losses(keys, self->count, self->order);
  for (size_t i = 0; i < self->count; i++)
    self->order[i].sample = rows[self->order[i].sample];

  /* Until a point is feasible, any that is will do. */
  self->record = isfinite(best) ? best : fmax(worst, process->mean) + 3 * sqrt(process->variance);
}

void beliefs_refresh(beliefs *self) {
  const point_table *recent = recent_of(self);
  const search_settings *settings = recent->settings;
  size_t spacing = 1, d = settings->space.dimension;
  while (2 * spacing * FITS_PER_DOUBLING <= recent->count)
    spacing *= 2;
  size_t fitted_rows = recent->count / spacing * spacing;
  uint64_t digest = key_child(0, (uint64_t)self->known->answer.noisy), fitted_digest = digest;
  for (size_t row = 0; row < recent->count; row++) {
    digest = bytes_digest(digest, point_values(recent, row), settings->space.field->bytes);
    digest = bytes_digest(digest, &recent->losses[row], sizeof(double));
    digest =
        bytes_digest(digest, point_outputs(recent, row), settings->outputs_told * sizeof(double));
    fitted_digest = row < fitted_rows ? digest : fitted_digest;
  }
  for (size_t model = 0; model < MODELS; model++) {
    self->models[model].process.count = self->models[model].count;
    self->models[model].is_fitted &= fitted_digest == self->fitted_digest;
  }
  if (digest == self->digest)
    return;
  self->points = reallocate(self->points, recent->count * d, sizeof *self->points);
  for (size_t row = 0; row < recent->count; row++)
    cube_locate(&self->cube, point_values(recent, row), self->points + row * d);
  double *room = allocate(MOST_MODELLED * (d + 1), sizeof *room);
  if (fitted_digest != self->fitted_digest) {
    rank_constraints(self, fitted_rows);
    find_ceiling(self, fitted_rows, room);
  }
  self->digest = digest;
  self->fitted_digest = fitted_digest;
  size_t rows[MOST_MODELLED];
  self->count = choose_rows(self, recent->count, MOST_MODELLED, rows);
  self->is_informed = false;
  for (size_t model = 0; model < MODELS; model++)
    update_model(self, model, rows, fitted_rows, room);
  free(room);
  rank_rows(self, rows);
}

double beliefs_expect(beliefs *self, const double *point) {
  gp_forecast loss;
  double log_chance;
  beliefs_predict(self, point, 1, 0, &loss, &log_chance);
  for (size_t model = 0; model < MODELS; model++)
    if (self->models[model].is_used)
      gp_believe(&self->models[model].process, point);
  return log_chance > log(0.5) ? loss.means[0] : INFINITY;
}
