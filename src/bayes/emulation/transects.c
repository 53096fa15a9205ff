#include "bayes/emulation/transects.h"

#include <string.h>

/* Our own, set on sinusoids, peaks and the problems of tools/benchmarks/models/calibrations.py. */
enum { STATIONS = 6, MOST_WHOLE = 2 };
static const double stations[STATIONS] = {-1.65, -0.74, -0.23, 0.23, 0.74, 1.65}; /* as normals */
static const double least_rise = 12;    /* that a bowl would have, in nats; less, and it is wide */
static const double flat_share = 0.15;  /* of that rise */
static const double level_share = 0.01; /* of the rise so far */

/* The points that have been scored on one line, with its centre first. */
typedef struct {
  size_t count;
  double offsets[STATIONS + 1], rises[STATIONS + 1];
} transect;

bool transects_are_open(const scored_points *scored, const double *owners) {
  size_t count = scored->points.count, last = count;
  for (size_t i = 0; i < count; i++)
    last = owners[i] == OF_TRANSECT ? i : last;
  return last + 1 >= count;
}

/* The highest point; once they have begun, of the earlier ones that are in line with their first.
 */
static size_t centre_of(const scored_points *scored, const double *owners) {
  size_t first = 0, best = 0;
  double top = -INFINITY;
  while (first < scored->points.count && owners[first] != OF_TRANSECT)
    first++;
  for (size_t i = 0; i < first; i++) {
    size_t apart = 0;
    for (size_t j = 0; first < scored->points.count && j < scored->points.width; j++)
      apart += rows_at(&scored->points, i)[j] != rows_at(&scored->points, first)[j];
    if (apart < 2 && facts_of(scored, i)->height > top)
      top = facts_of(scored, best = i)->height;
  }
  return best;
}

static double offset_of(const unknown *own, double from, double to) {
  return axis_distance(&own->axis, from * own->unit, to * own->unit) / own->unit;
}

/* Under an unknown noise the loss is a logarithm, which would hide a bowl. */
static double rise_of(const scored_points *scored, size_t from, size_t to) {
  double rise = facts_of(scored, to)->loss - facts_of(scored, from)->loss;
  double half = (double)scored->model->residual_count / 2;
  return !scored_is_possible(scored, to)      ? INFINITY
         : scorer_infers_noise(scored->model) ? half * expm1(rise / half)
                                              : rise;
}

static transect transect_of(const scored_points *scored, const double *owners, size_t j) {
  size_t centre = centre_of(scored, owners);
  double from = rows_at(&scored->points, centre)[j];
  transect line = {1};
  for (size_t i = 0; i < scored->points.count && line.count <= STATIONS; i++)
    if (owners[i] == OF_TRANSECT && rows_at(&scored->points, i)[j] != from) {
      line.offsets[line.count] =
          offset_of(&scored->prior->unknowns[j], from, rows_at(&scored->points, i)[j]);
      line.rises[line.count++] = rise_of(scored, centre, i);
    }
  return line;
}

/* What the loss would rise by, if it were the bowl that the basin's shape says. */
static double rise_of_bowl(const basin *own, size_t j, double offset) {
  size_t d = own->scored->prior->dimension;
  double point[MOST_UNKNOWNS] = {0}, whitened[MOST_UNKNOWNS];
  memcpy(point, own->shape.mean, d * sizeof *point);
  point[j] += offset;
  return component_whiten(own->shape, d, point, whitened) / 2 / flatter_power(d) *
         own->is->temperature;
}

/* Adds the stations of a line that are possible and new: all, or the farthest, if a bowl would rise
 * by `least` there. */
static bool add_stations(const basin *own, size_t j, bool all, double least, drawn_points *chosen,
                         error *err) {
  const scored_points *scored = own->scored;
  const unknown *along = &scored->prior->unknowns[j];
  const double *centre = rows_at(&scored->points, centre_of(scored, own->owners));
  size_t d = scored->prior->dimension, farthest = STATIONS;
  transect known = transect_of(scored, own->owners, j);
  drawn_points line = drawn_create(STATIONS, d);
  for (double *point = line.points; line.count < STATIONS; point += d) {
    memcpy(point, centre, d * sizeof *point);
    point[j] = marginal_from_normal(&along->marginal, stations[line.count++]);
  }
  bool ok = drawn_consult(&line, scored->prior, err);
  for (size_t i = 0; ok && i < STATIONS; i++) {
    double offset = offset_of(along, centre[j], line.points[i * d + j]);
    bool is_wanted = isfinite(line.log_priors[i]);
    for (size_t k = 0; k < known.count; k++)
      is_wanted &= known.offsets[k] != offset;
    if (is_wanted && all)
      drawn_keep(chosen, &line, i, d);
    else if (is_wanted && rise_of_bowl(own, j, offset) > least)
      least = rise_of_bowl(own, j, offset), farthest = i;
  }
  if (farthest < STATIONS)
    drawn_keep(chosen, &line, farthest, d);
  drawn_destroy(&line);
  return ok;
}

bool transects_choose(const basin *highest, drawn_points *chosen, error *err) {
  size_t d = highest->scored->prior->dimension, begun = 0;
  double shares[MOST_UNKNOWNS];
  ranked order[MOST_UNKNOWNS];
  *chosen = drawn_create(d + (size_t)MOST_WHOLE * STATIONS, d);
  bool ok = true;
  for (size_t j = 0; j < d; j++) {
    transect line = transect_of(highest->scored, highest->owners, j);
    shares[j] = line.count == 1  ? INFINITY
                : line.count > 2 ? -INFINITY
                                 : line.rises[1] / rise_of_bowl(highest, j, line.offsets[1]);
    begun += line.count > 1;
    ok = ok && (line.count > 1 || add_stations(highest, j, false, least_rise, chosen, err));
  }
  rank_losses(shares, d, order);
  for (size_t k = 0; ok && k < smaller(d, MOST_WHOLE) && order[k].loss < flat_share; k++)
    ok = add_stations(highest, order[k].sample, true, 0, chosen, err);
  /* One is scored in any case, so that they do not begin when only the check is left. */
  return ok && (begun || chosen->count || add_stations(highest, 0, false, 0, chosen, err));
}

/* Outward from its lowest point, one fall or two level steps. */
static bool is_rugged(const transect *line) {
  const double least_change = 0.05; /* in nats */
  ranked order[STATIONS + 1];
  double rises[STATIONS + 1];
  size_t count = 0, lowest = 0, signs = 0;
  rank_losses(line->offsets, line->count, order);
  for (size_t i = 0; i < line->count; i++)
    if (isfinite(rises[count] = line->rises[order[i].sample])) {
      lowest = rises[count] < rises[lowest] ? count : lowest;
      count++;
    }
  for (size_t i = 1; i < count; i++) {
    double inner = rises[i > lowest ? i - 1 : i], step = rises[i > lowest ? i : i - 1] - inner;
    double level = least_change + level_share * (inner - rises[lowest]);
    signs += (size_t)(step < level) + (size_t)(step < -level);
  }
  return signs > 1;
}

const unknown *transects_rugged(const scored_points *scored, const double *owners) {
  for (size_t j = 0; j < scored->prior->dimension; j++) {
    transect line = transect_of(scored, owners, j);
    if (is_rugged(&line))
      return &scored->prior->unknowns[j];
  }
  return NULL;
}
