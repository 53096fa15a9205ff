#include "bridges/command/format_check.h"

#include "base/text.h"
#include "space/parameters.h"

#include <math.h>

/* Rounding by less than this share of a parameter's scale passes without a word. */
static const double negligible = 1e-6;

typedef struct {
  double lower, upper; /* infinite where they are not known */
  double scale;
  double step; /* between the values, or 0 */
  bool whole;
} value_range;

static value_range range_of_parameter(const dsml_parameter *view) {
  const parameter *named = (const parameter *)view;
  value_range range = {named->lower, named->upper, named->upper - named->lower, named->step,
                       view->kind == DSML_INTEGER};
  if (view->kind == DSML_LOG)
    range.scale = named->lower > 0 ? named->lower : named->start;
  else if (!isfinite(range.scale))
    range.scale = isfinite(named->spread) ? named->spread : fabs(named->start);
  if (!(range.scale > 0))
    range.scale = 1;
  if (range.whole && !range.step)
    range.step = 1;
  return range;
}

static value_range range_of(const command_model *model, const template_piece *piece) {
  size_t count = model->parameter_count, index = piece->placeholder;
  if (index == count + PLACEHOLDER_SEED)
    return (value_range){1, INT32_MAX - 1, INT32_MAX, 1, true};
  if (index == count + PLACEHOLDER_POINT)
    index = piece->element;
  return index < count ? range_of_parameter(model->parameters[index])
                       : (value_range){-INFINITY, INFINITY, 1};
}

static bool survives(number_format format, double number) {
  format.columns = COLUMNS_NO;
  return fabs(strtod(number_write(format, number, false).text, NULL) - number) <=
         1e-14 * fabs(number);
}

static bool rounds(number_format format, value_range range) {
  int precision = format.conversion == 'd' ? 0 : format.precision < 0 ? 6 : format.precision;
  bool is_fixed = format.conversion == 'd' || format.conversion == 'f';
  if (range.lower == range.upper)
    return !survives(format, range.lower);
  if (is_fixed && range.whole)
    return false;
  if (range.step && isfinite(range.upper - range.lower))
    return !survives(format, range.lower) || !survives(format, range.lower + range.step) ||
           !survives(format, range.upper - range.step);
  if (is_fixed)
    return pow(10, -precision) / 2 > negligible * range.scale;
  return pow(10, -precision + (format.conversion == 'g')) / 2 > negligible;
}

/* A value near a bound, with all its digits in use. */
static written_number write_near(number_format format, double bound, bool whole) {
  written_number at = number_write(format, bound, whole);
  return at.overflows || whole ? at : number_write(format, bound * 0.987654321987654, false);
}

static void check_width(number_format format, value_range range, const char *place, options *job) {
  const double bounds[] = {range.upper, range.lower};
  for (size_t i = 0; i < COUNT_OF(bounds); i++) {
    /* Without a bound, a sign is what a value is likeliest to need room for. */
    double bound = isfinite(bounds[i]) ? bounds[i] : copysign(range.scale, bounds[i]);
    written_number out = write_near(format, bound, range.whole);
    const char *value = options_key(job, "%s", real_text(bound).text);
    if (out.overflows && format.columns == COLUMNS_SURELY && isfinite(bounds[i]))
      options_reject(job, "system.template",
                     "has a fault: %s is too narrow for %s, which would run into the next field; "
                     "widen it, or narrow the bounds",
                     place, value);
    else if (out.overflows)
      options_warn(job,
                   "%s is too narrow for %s, so a program that reads by columns would misread it; "
                   "widen it, or narrow the bounds",
                   place, value);
    else if (out.is_coarse)
      options_warn(job, "%s is narrow, so values near %s reach the program cut short, as in %s",
                   place, value, out.text);
    else
      continue;
    return;
  }
}

void formats_check(const command_model *model, const text_template *pattern, const char *file,
                   options *job) {
  for (size_t i = 0; i < pattern->piece_count && !job->failed; i++) {
    const template_piece *piece = &pattern->pieces[i];
    if (!piece->format.conversion)
      continue;
    char *place = template_place(pattern, piece, file);
    value_range range = range_of(model, piece);
    check_width(piece->format, range, place, job);
    if (rounds(piece->format, range))
      options_warn(
          job,
          "%s rounds the value, so the program does not get the one that is recorded and "
          "reported; give the format more digits, or the parameter a step that it can show",
          place);
    free(place);
  }
}
