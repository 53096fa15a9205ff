/* From a job's [system] to the table of callbacks that it means. */
#ifndef SYSTEMS_CATALOG_H
#define SYSTEMS_CATALOG_H

#include "model/load.h"

#define SYSTEM_SYMBOL "dsml_system_v1"

/* The built-in systems and the installed ones, as "a|b|c". The caller frees it. */
char *catalog_names(void);
/* NULL on failure. */
const dsml_system *catalog_named(const char *name, error *err);
/* Sets up the system that the job names. NULL on failure. */
simulator *catalog_open(const simulator_request *request, error *err);

#endif
