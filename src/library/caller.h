/* The library's caller as a system. Its score only hands over what the caller has told, so outputs,
 * residuals and seeds go the same way as any other model's. */
#ifndef LIBRARY_CALLER_H
#define LIBRARY_CALLER_H

#include "model/trial.h"

#include <dsml/dsml.h>

simulator *caller_open(const simulator_request *request, error *err);
/* These take a trial of one cell. */
bool caller_record(const simulator *system, trial *cell, const dsml_evaluation *told,
                   recorder *record, error *err);
uint64_t caller_seed(const simulator *system, const trial *cell);

#endif
