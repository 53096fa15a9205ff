/* Making a simulator from a table of callbacks, and closing it. */
#ifndef MODEL_LOAD_H
#define MODEL_LOAD_H

#include "model/simulator.h"

/* Reads [system], [parameters] and run.lanes. `way` is NULL for a model in this process. NULL on
 * failure. */
simulator *simulator_open(const dsml_system *table, const bridge *way,
                          const simulator_request *request, error *err);
/* Of all that its results depend on in this process, for the caller to free. NULL on failure. */
char *simulator_fingerprint(const simulator *self, const options *job, error *err);
void simulator_close(simulator *self);

#endif
