/* Reads the examples, splits them into training and held-out rows, and measures them for scaling.
 */
#ifndef SGD_MLP_DATASET_H
#define SGD_MLP_DATASET_H

#include "readers.h"

/* The host owns all of the memory. Where it refuses some, its own message stands. */
bool dataset_load(dataset *self, const dataset_request *request, dsml_setup *host, error *err);

#endif
