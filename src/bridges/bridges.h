/* Systems whose model runs in another process. They look at more of a job than a plug-in can, so
 * each function returns a table that is good for one setup, on `job`, which must come next. */
#ifndef BRIDGES_BRIDGES_H
#define BRIDGES_BRIDGES_H

#include "base/options.h"

#include <dsml/system.h>

const dsml_system *python_bridge(options *job, error *err);
const dsml_system *command_bridge(options *job, error *err);

/* After setup, takes out of a copy of the table what this model lacks. */
void python_trim(dsml_system *table, const void *model);
/* See `hold` in system/simulator.h. */
int python_hold(dsml_call *call, bool holding);

#endif
