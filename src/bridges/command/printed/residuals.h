/* Reading a fit's residuals from what a program wrote. */
#ifndef BRIDGES_COMMAND_PRINTED_RESIDUALS_H
#define BRIDGES_COMMAND_PRINTED_RESIDUALS_H

#include "base/error.h"

#include <stddef.h>

/* They are the last `count` numbers of the file, and no other number may stand just before them.
 * Blanks, line ends, commas, semicolons and brackets separate them. */
bool printed_residuals_read(const char *path, size_t count, double *residuals, error *err);

#endif
