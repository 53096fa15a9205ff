/* Any family that can sample and give scores. Unless it has a closed form, its natural gradient is
 * the v that best fits score . v to the samples' utilities, which never forms the Fisher matrix. */
#include "base/memory.h"
#include "base/normal.h"
#include "base/pcg.h"
#include "model/guard.h"
#include "numerics/algebra.h"
#include "optimise/cns/family.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  dsml_distribution public; /* first, so that a callback can find the rest */
  const dsml_family *table;
  size_t count; /* of parameters */
  pcg32 stream;
  double hang_limit;
  double *spread; /* as last located, so that a save calls no user code */
} scored;

#define CALL(self, statement) GUARDED(CALL_FAMILY, (self)->hang_limit, statement)

static double draw_normal(dsml_distribution *public) {
  return pcg_normal(&((scored *)public)->stream);
}

static double draw_uniform(dsml_distribution *public) {
  return pcg_uniform(&((scored *)public)->stream);
}

static double bytes(const family_request *request, double samples) {
  double count = (double)request->parameter_count;
  /* least_squares transposes the scores into a copy. */
  return sizeof(double) * count * (8 + (request->table->natural_score ? 0 : 2 * samples));
}

static void *create(const family_request *request) {
  scored *self = allocate(1, sizeof *self);
  self->table = request->table;
  self->count = request->parameter_count;
  self->hang_limit = request->hang_limit;
  self->spread = allocate(request->dimension, sizeof(double));
  self->public = (dsml_distribution){.size = sizeof self->public,
                                     .dimension = request->dimension,
                                     .components = request->components,
                                     .parameters = allocate(self->count, sizeof(double)),
                                     .normal = draw_normal,
                                     .uniform = draw_uniform};
  return self;
}

static void destroy(void *state) {
  scored *self = state;
  free(self->public.parameters);
  free(self->spread);
  free(self);
}

static void locate(void *state, double *centre, double *spread) {
  scored *self = state;
  CALL(self, self->table->locate(&self->public, centre, spread));
  memcpy(self->spread, spread, self->public.dimension * sizeof *spread);
}

static void bind(void *state, archive *store) {
  scored *self = state;
  archive_reals(store, "cns/parameters", self->public.parameters, self->count);
  if (store->loading)
    return;
  size_t d = self->public.dimension;
  double *variance = archive_add(store, "cns/variance", DSML_F64, 1, &d);
  for (size_t i = 0; i < d; i++)
    variance[i] = self->spread[i] * self->spread[i];
}

static void reset(void *state, uint64_t key, const double *mean, const double *spread) {
  scored *self = state;
  self->stream = pcg_from_key(key);
  memset(self->public.parameters, 0, self->count * sizeof(double));
  CALL(self, self->table->start(&self->public, mean, spread));
}

static void draw(void *state, uint64_t key, const sample_set *samples) {
  scored *self = state;
  self->stream = pcg_from_key(key);
  for (size_t i = 0; i < samples->count; i++)
    CALL(self, self->table->sample(&self->public, samples->points + i * self->public.dimension));
}

static void step_in_closed_form(scored *self, const sample_set *samples, const selection *chosen,
                                double *step) {
  double *direction = allocate(self->count, sizeof(double));
  for (size_t i = 0; i < samples->count; i++) {
    CALL(self, self->table->natural_score(&self->public,
                                          samples->points + i * self->public.dimension, direction));
    add_multiple(step, chosen->utilities[i], direction, self->count);
  }
  free(direction);
}

/* A location's score grows as the distribution narrows and a log scale's does not, so each column
 * is brought to length 1 for the fit. */
static void step_by_least_squares(scored *self, const sample_set *samples, const selection *chosen,
                                  double *step) {
  size_t rows = samples->count, columns = self->count;
  double *scores = allocate((rows + 1) * columns, sizeof(double)), *units = scores + rows * columns;
  for (size_t i = 0; i < rows; i++) {
    double *score = scores + i * columns;
    CALL(self,
         self->table->score(&self->public, samples->points + i * self->public.dimension, score));
    step[i] = (double)rows * chosen->utilities[i];
    for (size_t j = 0; j < columns; j++)
      units[j] += score[j] * score[j];
  }
  for (size_t j = 0; j < columns; j++)
    units[j] = units[j] > 0 ? 1 / sqrt(units[j]) : 0;
  for (size_t i = 0; i < rows; i++)
    for (size_t j = 0; j < columns; j++)
      scores[i * columns + j] *= units[j];
  bool solved = least_squares(scores, rows, columns, step);
  for (size_t j = 0; j < columns; j++)
    step[j] = solved ? step[j] * units[j] : NAN;
  free(scores);
}

static void learn(void *state, const sample_set *samples, const selection *chosen) {
  scored *self = state;
  double *step = allocate(larger(self->count, samples->count), sizeof(double));
  (self->table->natural_score ? step_in_closed_form : step_by_least_squares)(self, samples, chosen,
                                                                             step);
  if (chosen->rule == UPDATE_RANK)
    scale(step, chosen->rate, self->count);
  if (self->table->move)
    CALL(self, self->table->move(&self->public, step));
  else
    add_multiple(self->public.parameters, 1, step, self->count);
  free(step);
}

static void stretch(void *state, const double *factors) {
  scored *self = state;
  if (self->table->stretch)
    CALL(self, self->table->stretch(&self->public, factors));
}

const family scored_family = {bytes, create, destroy, bind, reset, draw, learn, locate, stretch};
