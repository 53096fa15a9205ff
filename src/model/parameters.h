/* The job's named parameters: [parameters.NAME]. Systems see their names and kinds, and a search
 * sees all of it. */
#ifndef MODEL_PARAMETERS_H
#define MODEL_PARAMETERS_H

#include "base/options.h"

#include <dsml/system.h>

typedef struct {
  dsml_parameter public;
  double start, spread; /* NAN where the job leaves them open; a choice starts at its index */
  double lower, upper;  /* infinite where the job leaves them open */
} parameter;

typedef struct {
  parameter *items;
  const dsml_parameter **views; /* of the items, as a system sees them */
  size_t count;
} parameter_list;

/* Bad values are left in `job`, which must outlive the list. */
void parameters_read(parameter_list *self, options *job);
void parameters_destroy(parameter_list *self);

/* The choice that a value stands for, or NULL. */
static inline const char *parameter_choice(const dsml_parameter *named, double value) {
  return value >= 0 && value < (double)named->choice_count ? named->choices[(size_t)value] : NULL;
}

#endif
