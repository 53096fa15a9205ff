/* Which keys under [parameters] name a parameter. A name may have dots, so that soil.k.lower is a
 * key of soil.k, and soil.n = 2 is a parameter that is held still. */
#ifndef SPACE_PARAMETER_NAMES_H
#define SPACE_PARAMETER_NAMES_H

#include "base/options.h"

typedef struct {
  const char *name;     /* lives as long as the options */
  const setting *plain; /* NAME = VALUE, or NULL */
  bool has_keys, has_when, has_prior;
} parameter_name;

/* In the order written. The caller frees the list. */
parameter_name *parameter_names(options *job, size_t *count);

#endif
