#include "bridges/command/number_format.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DECIMALS = 17 };

static written_number as_asked(number_format format, double number, bool whole) {
  written_number out = {0};
  char pattern[] = {'%', '*', '.', '*', format.conversion, '\0'};
  if (format.conversion == 'd' || (whole && !format.conversion)) {
    snprintf(out.text, sizeof out.text, "%*.0f", format.width, number + 0.0);
  } else if (format.conversion) {
    snprintf(out.text, sizeof out.text, pattern, format.width, format.precision, number);
  } else {
    /* A Fortran format takes a number without a point to have its last digits behind one. */
    short_text digits = real_text(number);
    int mantissa = (int)strcspn(digits.text, "e");
    snprintf(out.text, sizeof out.text, "%.*s%s%s", mantissa, digits.text,
             strpbrk(digits.text, ".n") ? "" : ".0", digits.text + mantissa);
  }
  out.overflows = format.columns != COLUMNS_NO && strlen(out.text) > (size_t)format.width;
  return out;
}

/* The nearest text that fits and has a point. It overflows if there is none. */
static written_number cut_to_fit(int width, double number) {
  written_number best = {.overflows = true}, next = {0};
  double least = INFINITY;
  for (int i = 0; i < 2 * MOST_DECIMALS; i++) {
    int length = snprintf(next.text, sizeof next.text, i < MOST_DECIMALS ? "%#*.*f" : "%#*.*E",
                          width, i % MOST_DECIMALS, number);
    double miss = fabs(strtod(next.text, NULL) - number);
    if (length <= width && miss < least) {
      least = miss;
      best = next;
    }
  }
  best.is_coarse = least > 1e-6 * fabs(number);
  return best;
}

written_number number_write(number_format format, double number, bool whole) {
  written_number asked = as_asked(format, number, whole);
  if (!asked.overflows || format.conversion == 'd')
    return asked;
  written_number cut = cut_to_fit(format.width, number);
  /* Where the columns may not matter, they are not worth any real loss. */
  bool may_lose = format.columns == COLUMNS_SURELY && !whole;
  bool loses = whole ? strtod(cut.text, NULL) != number : cut.is_coarse;
  return cut.overflows || (loses && !may_lose) ? asked : cut;
}
