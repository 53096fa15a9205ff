/* Finding a table in a plug-in. */
#ifndef MODEL_LIBRARY_H
#define MODEL_LIBRARY_H

#include "base/error.h"

/* NULL on failure. The library stays loaded: simulators' runtimes seldom survive unloading. */
const void *library_symbol(const char *path, const char *symbol, double hang_limit, error *err);

#endif
