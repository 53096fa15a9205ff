#include "support/pcg_reference.h"

#include <pcg_random.hpp>

void pcg_reference(uint64_t seed, uint64_t sequence, uint32_t *outputs, size_t count) {
  pcg32 generator(seed, sequence);
  for (size_t i = 0; i < count; i++)
    outputs[i] = generator();
}
