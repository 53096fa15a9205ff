#include "optimise/local/grain.h"

#include "numerics/ranking.h"
#include "optimise/point_set.h"

#include <float.h>

enum { MOST_DIGITS = 9, MOST_ROWS = 8, MOST_RESIDUALS_READ = 16 };
/* The rows in which steps are looked for, and the fewest and most that show them. These are our
 * own: the least gap may be so many steps, and a gap is that near to a whole number of them. */
enum { SURVEYED_ROWS = 24, FEWEST_GAPS = 4, MOST_STEPS_IN_LEAST_GAP = 64 };
static const double most_steps_in_gap = 1e4, near_whole = 1e-5;

/* Most points differ in their first four bytes, which are compared without a call. */
static size_t find_before(const point_table *recent, size_t row, const void *values) {
  size_t bytes = recent->settings->space.field->bytes;
  const char *rows = point_values(recent, 0);
  while (row-- > 0 && ((bytes >= 4 && memcmp(rows + row * bytes, values, 4) != 0) ||
                       !point_has_values(recent, row, values)))
    ;
  return row;
}

size_t recent_find(const point_table *recent, const void *values) {
  return find_before(recent, recent->count, values);
}

double grain_of_value(double value) {
  if (value == 0)
    return INFINITY;
  double place = pow(10, floor(log10(fabs(value))) + 1 - MOST_DIGITS), digits = fabs(value) / place;
  if (!(fabs(digits - round(digits)) < 1e-6))
    return (float)value == value ? FLT_EPSILON * fabs(value) : 0;
  for (int64_t whole = llround(digits); whole && whole % 10 == 0; whole /= 10)
    place *= 10;
  return place;
}

/* A polynomial has few digits at a round point, and that says nothing. */
static bool is_round(const point_table *recent, size_t row) {
  const field *part = recent->settings->space.field;
  for (size_t i = 0; i < part->count; i++) {
    double value = type_read(part->type, point_values(recent, row), i);
    if (grain_of_value(value) < 1e-6 * fabs(value))
      return false;
  }
  return true;
}

static double value_of(const point_table *recent, size_t row, size_t column) {
  return point_residuals(recent, row) ? point_residuals(recent, row)[column] : recent->losses[row];
}

typedef struct {
  double step;  /* of which all gaps between the values are multiples; 0 if there is none */
  size_t count; /* the gaps that have been judged */
} lattice;

static lattice lattice_of(const double *values, size_t count) {
  ranked order[SURVEYED_ROWS];
  double gaps[SURVEYED_ROWS], least = INFINITY;
  size_t gap_count = 0;
  rank_losses(values, count, order);
  for (size_t i = 1; i < count; i++)
    if (order[i].loss > order[i - 1].loss)
      least = fmin(least, gaps[gap_count++] = order[i].loss - order[i - 1].loss);
  for (int steps = 1; gap_count && steps <= MOST_STEPS_IN_LEAST_GAP; steps++) {
    lattice found = {least / steps};
    bool fits = true;
    for (size_t i = 0; fits && i < gap_count; i++) {
      double multiple = gaps[i] / found.step;
      found.count += multiple <= most_steps_in_gap;
      fits = multiple > most_steps_in_gap || fabs(multiple - rint(multiple)) < near_whole;
    }
    if (fits)
      return found;
  }
  return (lattice){0, gap_count};
}

/* A linear residual moves in steps if the points do. */
static bool are_scattered(const point_table *recent, const size_t *rows, size_t count) {
  const field *part = recent->settings->space.field;
  double values[SURVEYED_ROWS];
  for (size_t j = 0; j < part->count; j++) {
    for (size_t i = 0; i < count; i++)
      values[i] = type_read(part->type, point_values(recent, rows[i]), j);
    lattice own = lattice_of(values, count);
    if (own.count && (own.count < FEWEST_GAPS || own.step > 0))
      return false;
  }
  return true;
}

static double grain_of_steps(const point_table *recent) {
  size_t rows[SURVEYED_ROWS], count = 0, columns = points_residual_count(recent), read = 0;
  for (size_t row = recent->count; columns && count < SURVEYED_ROWS && row-- > 0;)
    if (point_residuals(recent, row) && isfinite(recent->losses[row]))
      rows[count++] = row;
  double squares = 0, values[SURVEYED_ROWS];
  for (size_t column = 0; column < columns; column += 1 + columns / MOST_RESIDUALS_READ, read++) {
    for (size_t i = 0; i < count; i++)
      values[i] = point_residuals(recent, rows[i])[column];
    lattice own = lattice_of(values, count);
    squares += own.count >= FEWEST_GAPS ? own.step * own.step / 12 : 0;
  }
  return squares > 0 && are_scattered(recent, rows, count) ? sqrt(squares / (double)read) : 0;
}

double grain_of_rounding(const point_table *recent, const size_t *rows, size_t count) {
  size_t used[MOST_ROWS], used_count = 0, columns = larger(points_residual_count(recent), 1);
  for (size_t i = 0; i < count && used_count < MOST_ROWS; i++)
    if (!is_round(recent, rows[i]))
      used[used_count++] = rows[i];
  double squares = 0;
  size_t read = 0;
  for (size_t column = 0; column < columns; column += 1 + columns / MOST_RESIDUALS_READ, read++) {
    double place = INFINITY;
    bool varies = false;
    for (size_t i = 0; i < used_count && place > 0; i++) {
      place = fmin(place, grain_of_value(value_of(recent, used[i], column)));
      varies |= value_of(recent, used[i], column) != value_of(recent, used[0], column);
    }
    squares += varies && isfinite(place) ? place * place / 12 : 0;
  }
  return fmax(sqrt(squares / (double)read), grain_of_steps(recent));
}

repeat_noise grain_of_repeats(const point_table *recent, double loss) {
  size_t columns = larger(points_residual_count(recent), 1), count = 0, alike = 0;
  double scaled = 0, unscaled = 0, of_alike = 0, power = points_residual_count(recent) ? 1 : 2;
  for (size_t row = recent->count; row-- > 0 && alike < MOST_ROWS;) {
    size_t first = recent->sources[row] == FROM_REPEAT
                       ? find_before(recent, row, point_values(recent, row))
                       : NO_POINT;
    if (first == NO_POINT || !isfinite(recent->losses[row] - recent->losses[first]) ||
        !point_residuals(recent, row) != !point_residuals(recent, first))
      continue;
    double variance = 0, own = (recent->losses[row] + recent->losses[first]) / 2;
    for (size_t column = 0; column < columns; column++)
      variance += pow(value_of(recent, row, column) - value_of(recent, first, column), 2) / 2 /
                  (double)columns;
    bool is_alike = fabs(own) <= 4 * (fabs(loss) + fabs(recent->losses[row] - own));
    double ratio = pow(fabs(loss / own), power);
    scaled += fmin(ratio, 1) * variance;
    unscaled += variance;
    of_alike += is_alike ? variance : 0;
    alike += is_alike;
    count++;
  }
  if (!count)
    return (repeat_noise){0, INFINITY};
  return (repeat_noise){sqrt(scaled / (double)count),
                        sqrt(alike ? of_alike / (double)alike : unscaled / (double)count), alike};
}
