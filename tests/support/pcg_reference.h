/* PCG32 as its author's C++ library computes it. */
#ifndef SUPPORT_PCG_REFERENCE_H
#define SUPPORT_PCG_REFERENCE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void pcg_reference(uint64_t seed, uint64_t sequence, uint32_t *outputs, size_t count);

#ifdef __cplusplus
}
#endif

#endif
