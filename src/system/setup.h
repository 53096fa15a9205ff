/* The host's side of a system's setup. */
#ifndef SYSTEM_SETUP_H
#define SYSTEM_SETUP_H

#include "system/simulator.h"

/* Calls the system's setup, fills `self` from what it declares, and checks [system] for keys that
 * it did not declare. */
bool setup_run(simulator *self, const simulator_request *request, error *err);

#endif
