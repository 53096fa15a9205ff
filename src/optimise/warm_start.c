#include "optimise/warm_start.h"

#include "optimise/earlier.h"

#include <stdlib.h>
#include <string.h>

static const void *values_at(const earlier_points *earlier, const search_space *space,
                             size_t place) {
  return earlier->values + earlier->order[place].sample * space->field->bytes;
}

static const double *outputs_at(const earlier_points *earlier, const cns_settings *settings,
                                size_t place) {
  return earlier->outputs + earlier->order[place].sample * settings->constraints->output_count;
}

/* The best points of a grid may all share a value, and then its step is what is known. */
static double spread_along(const earlier_points *earlier, const search_space *space, size_t index,
                           size_t best, size_t others) {
  const axis *along = &space->axes[index];
  double centre = 0, squares = 0, nearest = INFINITY;
  for (size_t place = best; place < earlier->count; place++) {
    double x = axis_coordinate(
        along, type_read(space->field->type, values_at(earlier, space, place), along->position));
    centre = place == best ? x : centre;
    squares += place <= best + others ? (x - centre) * (x - centre) : 0;
    nearest = x != centre ? fmin(nearest, fabs(x - centre)) : nearest;
  }
  return fmax(sqrt(squares / (double)others), nearest);
}

/* The best feasible point in search coordinates, and in each the spread of the next best around it,
 * which is at most the job's. Returns its place in the order, or `count` if there is none. */
static size_t locate(const earlier_points *earlier, population *scratch, double *const *centre,
                     double *spread) {
  const double narrowest = 1e-9;
  const search_space *space = &scratch->settings->space;
  size_t best = 0, others = scratch->settings->usual_samples;
  for (; best < earlier->count; best++) {
    space_encode(space, values_at(earlier, space, best), centre[NUMBERS], centre[CHOICES]);
    if (isfinite(earlier->order[best].loss) &&
        population_allows_values(scratch, values_at(earlier, space, best)))
      break;
  }
  bool are_enough = best + others < earlier->count && isfinite(earlier->order[best + others].loss);
  for (size_t i = 0; i < space->counts[NUMBERS]; i++)
    spread[i] = are_enough ? fmin(fmax(spread_along(earlier, space, i, best, others),
                                       narrowest * space->first_spread[i]),
                                  space->spread[i])
                           : space->first_spread[i];
  return best;
}

static void remember(warm_search search, const earlier_points *earlier) {
  const cns_settings *settings = search.memo->settings;
  const search_space *space = &settings->space;
  double per_loss = -simulator_sign(settings->system) *
                    (double)(settings->scores ? settings->scores : settings->steps);
  double *numbers = allocate(space->field->count, sizeof(double));
  /* The best come last, since the memo and the surrogate keep the latest. */
  for (size_t place = earlier->count; place-- > 0;) {
    const void *values = earlier->values + earlier->order[place].sample * space->field->bytes;
    double loss = earlier->losses[earlier->order[place].sample];
    memo_add(search.memo, point_digest(space->field, values), per_loss * loss,
             outputs_at(earlier, settings, place));
    if (settings->surrogate && place < search.model->capacity && isfinite(loss)) {
      space_encode(space, values, numbers, NULL);
      quadratic_add(search.model, numbers, loss);
    }
  }
  if (settings->surrogate)
    quadratic_fit(search.model);
  free(numbers);
}

bool warm_start(warm_search search, uint64_t key, memory_budget *memory, error *err) {
  const search_space *space = &search.memo->settings->space;
  earlier_points earlier;
  bool ok = earlier_read(&earlier, search.memo->settings, memory, err);
  double *spread = allocate(space->counts[NUMBERS], sizeof(double));
  size_t best = ok ? locate(&earlier, search.population, search.restarts->home, spread) : SIZE_MAX;
  if (ok)
    remember(search, &earlier);
  if (best < earlier.count) {
    ranked first = earlier.order[best];
    distribution_reset(search.distribution, key, search.restarts->home, spread);
    answer_import(search.answer, values_at(&earlier, space, best), first.loss);
    memcpy(search.answer->outputs, outputs_at(&earlier, search.memo->settings, best),
           search.memo->settings->constraints->output_count * sizeof(double));
    search.restarts->record = search.memo->imported_loss = first.loss;
  }
  free(spread);
  earlier_destroy(&earlier);
  return ok;
}
