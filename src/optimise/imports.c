#include "optimise/imports.h"

#include "optimise/earlier.h"

#include <stdlib.h>
#include <string.h>

static const void *values_at(const earlier_points *earlier, const search_space *space,
                             size_t place) {
  return earlier->values + earlier->order[place].sample * space->field->bytes;
}

/* The best points of a grid may all share a value, and then its step is what is known. */
static double spread_along(const earlier_points *earlier, const search_space *space, size_t index,
                           size_t best, size_t others) {
  const double narrowest = 1e-9;
  const axis *along = &space->axes[index];
  if (best + others >= earlier->count || !isfinite(earlier->order[best + others].loss))
    return space->first_spread[index];
  double centre = 0, squares = 0, nearest = INFINITY;
  for (size_t place = best; place < earlier->count; place++) {
    double x = axis_coordinate(
        along, type_read(space->field->type, values_at(earlier, space, place), along->position));
    centre = place == best ? x : centre;
    bool is_active = space_is_active(space, along->position, values_at(earlier, space, place));
    double apart = is_active ? fabs(axis_distance(along, centre, x)) : 0;
    if (place == best && !is_active)
      return space->first_spread[index];
    squares += place <= best + others ? apart * apart : 0;
    nearest = apart ? fmin(nearest, apart) : nearest;
  }
  double spread = fmax(sqrt(squares / (double)others), nearest);
  return fmin(fmax(spread, narrowest * space->first_spread[index]), space->spread[index]);
}

/* The best come last, since the archive and the surrogate keep the latest. */
static void add_to_archive(point_archive *to, front *best, feasibility *allowed,
                           const earlier_points *earlier) {
  const search_settings *settings = to->points.settings;
  size_t width = settings->constraints->output_count;
  point_table one;
  points_create(&one, settings, WITH_ALL);
  for (size_t place = earlier->count; place-- > 0; one.count = 0) {
    size_t row = earlier->order[place].sample;
    points_add_values(&one, values_at(earlier, &settings->space, place), FROM_IMPORT);
    one.losses[0] = earlier->losses[row];
    one.digests[0] = point_digest(settings->space.field, point_values(&one, 0));
    memcpy(one.outputs, earlier->outputs + row * width, width * sizeof(double));
    point_archive_add(to, &one, 0);
    point_archive_record(to, &one, 0, false);
    if (best && point_has_outputs(&one, 0) && feasibility_allows(allowed, point_values(&one, 0)))
      front_offer(best, point_values(&one, 0), one.outputs);
  }
  points_destroy(&one);
}

/* A front is believed as a resumed run is, once a few of its points have scored as they did. */
static void open_with_front(const front *best, point_table *openings) {
  const size_t most_tested = 6, count = best->members.count, tested = smaller(count, most_tested);
  for (size_t i = 1; i < tested; i++)
    points_add_values(openings, point_values(&best->members, i * (count - 1) / tested),
                      FROM_OPENING);
}

bool imports_read(point_archive *to, front *best_points, feasibility *allowed,
                  point_table *openings, double *spread, memory_budget *memory, error *err) {
  const search_settings *settings = to->points.settings;
  const search_space *space = &settings->space;
  earlier_points earlier;
  bool ok = earlier_read(&earlier, settings, memory, err);
  if (ok)
    add_to_archive(to, best_points, allowed, &earlier);
  for (size_t best = 0; ok && best < earlier.count && isfinite(earlier.order[best].loss); best++)
    if (feasibility_allows(allowed, values_at(&earlier, space, best))) {
      points_add_values(openings, values_at(&earlier, space, best), FROM_OPENING);
      for (size_t i = 0; i < space->counts[NUMBERS]; i++)
        spread[i] = spread_along(&earlier, space, i, best, settings->usual_samples);
      break;
    }
  if (ok && best_points)
    open_with_front(best_points, openings);
  earlier_destroy(&earlier);
  return ok;
}

/* A spreadsheet may have rounded them: to six digits, or to a thousandth of what they differ by. */
static bool agree_but_for_rounding(const point_table *known, const double *column, size_t stride,
                                   size_t row, double scored) {
  const double six_digits = 1e-5, part_of_spread = 1e-3;
  double claimed = column[row * stride], *distances = allocate(known->count, sizeof *distances);
  size_t count = 0;
  for (size_t i = 0; i < known->count; i++)
    if (known->sources[i] == FROM_IMPORT && isfinite(column[i * stride] - claimed))
      distances[count++] = fabs(column[i * stride] - claimed);
  ranked *order = allocate(count, sizeof *order);
  rank_losses(distances, count, order);
  double median = count ? order[(count - 1) / 2].loss : 0;
  free(order);
  free(distances);
  return outputs_agree(claimed, scored) ||
         fabs(scored - claimed) <= fmax(six_digits * fabs(claimed), part_of_spread * median);
}

bool imports_agree(const point_archive *known, const point_table *scored, size_t row) {
  const point_table *claims = &known->points;
  size_t own = point_archive_find(known, scored->digests[row]);
  if (own == NO_POINT || claims->sources[own] != FROM_IMPORT || !isfinite(claims->losses[own]))
    return true;
  bool agree = claims->settings->system->objectives.count ||
               agree_but_for_rounding(claims, claims->losses, 1, own, scored->losses[row]);
  for (size_t i = 0; agree && i < claims->settings->constraints->output_count; i++)
    agree = agree_but_for_rounding(claims, claims->outputs + i, claims->settings->outputs_told, own,
                                   point_outputs(scored, row)[i]);
  return agree;
}
