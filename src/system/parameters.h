/* The job's named parameters: [parameters.NAME]. Systems see their names and kinds, and a search
 * sees all of it. */
#ifndef SYSTEM_PARAMETERS_H
#define SYSTEM_PARAMETERS_H

#include "base/options.h"

#include <dsml/system.h>

typedef struct {
  dsml_parameter public;
  double start, spread; /* NAN where the job leaves them open; a choice starts at its index */
  double lower, upper;  /* infinite where the job leaves them open */
} parameter;

typedef struct {
  parameter *items;
  const dsml_parameter **public;
  size_t count;
} parameter_list;

/* Bad values are left in `job`, which must outlive the list. */
void parameters_read(parameter_list *self, options *job);
void parameters_destroy(parameter_list *self);

#endif
