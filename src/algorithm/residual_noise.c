#include "algorithm/residual_noise.h"

#include <math.h>
#include <strings.h>

double residual_noise_read(const algorithm_setup *setup, const char *key) {
  const setting_value *given = options_value(setup->job, key,
                                             "each residual's deviation, which is 1 if they are "
                                             "divided by known errors; by default \"unknown\"");
  if (!given)
    return NAN;
  bool is_number = given->type == VALUE_REAL || given->type == VALUE_INTEGER;
  if (!setup->system->has_residuals)
    options_reject(setup->job, key, "needs a model that gives residuals");
  else if (is_number ? !(given->real > 0 && isfinite(given->real))
                     : given->type != VALUE_TEXT || strcasecmp(given->text, "unknown") != 0)
    options_reject(setup->job, key, "must be a number above 0, or \"unknown\"");
  return is_number ? given->real : 0;
}
