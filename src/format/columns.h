/* The headings of a table of evaluations, for writing one and for reading one back. A name that
 * another column has gets a prefix. The caller frees the results. */
#ifndef FORMAT_COLUMNS_H
#define FORMAT_COLUMNS_H

#include "base/text.h"

#include <string.h>

static inline bool column_is_fixed(const char *name) {
  return !strcmp(name, "generation") || !strcmp(name, "status") || !strcmp(name, "seconds") ||
         !strcmp(name, "host");
}

static inline char *column_of_parameter(const char *name) {
  bool taken = column_is_fixed(name) || !strcmp(name, "loss") || !strcmp(name, "reward");
  return text_format("%s%s", taken ? "parameters." : "", name);
}

static inline char *column_of_output(const char *name, const char *score_name,
                                     bool names_a_parameter) {
  bool taken =
      names_a_parameter || column_is_fixed(name) || (score_name && !strcmp(name, score_name));
  return text_format("%s%s", taken ? "outputs." : "", name);
}

#endif
