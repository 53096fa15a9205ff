/* [start]: a job that begins from another run's state. The checkpoint keeps a copy as /start, so
 * the other run is read only until there is a checkpoint. */
#ifndef ENGINE_START_H
#define ENGINE_START_H

#include "model/simulator.h"

/* Overwrites fields of `state`, if the job asks for that. `own` is the checkpoint to resume, or
 * NULL. An opaque state is left where it is, and *opaque_source names its run. */
bool start_read(options *in, const simulator *system, archive *own, void *state,
                char **opaque_source, error *err);

#endif
