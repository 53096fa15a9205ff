/* A parameter's `when`: the choices under which it matters. Elsewhere it is inactive. */
#ifndef SPACE_CONDITIONS_H
#define SPACE_CONDITIONS_H

#include "space/parameters.h"

/* Gives each parameter that has_when its conditions, once all have been read. Bad values are left
 * in `job`. */
void conditions_read(parameter_list *list, options *job);

#endif
