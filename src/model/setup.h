/* The host's side of a system's setup. */
#ifndef MODEL_SETUP_H
#define MODEL_SETUP_H

#include "model/simulator.h"

/* Calls the system's setup, fills `self` from what it declares, and checks [system] for keys that
 * it did not declare. */
bool setup_run(simulator *self, const simulator_request *request, error *err);
/* For a bridge: the simulator that it is setting up. */
simulator *setup_target(const dsml_setup *setup);

#endif
