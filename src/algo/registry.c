/* The build lists the algorithms' folders in registry.inc. */
#include "algo/algorithm.h"

#define ALGORITHM(name) extern const algorithm name##_algorithm;
#include "registry.inc"
#undef ALGORITHM

#define ALGORITHM(name) &name##_algorithm,
const algorithm *const algorithms[] = {
#include "registry.inc"
    NULL};
