/* The priors that a job names: [parameters.NAME] prior = "gamma", and that family's keys. */
#ifndef SPACE_FAMILIES_H
#define SPACE_FAMILIES_H

#include "space/marginal.h"
#include "space/parameters.h"

typedef struct {
  marginal uncut;
  bool is_of_log; /* whether that describes the value's logarithm */
} named_prior;

/* False if the parameter names none. A uniform one has no bounds yet. Bad values are left in the
 * job. */
bool family_read(named_prior *self, const parameter *own, options *job);

#endif
