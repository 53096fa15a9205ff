#include "base/checksum.h"

#include <string.h>
#include <zlib.h>

#ifdef __x86_64__
#include <immintrin.h>

enum { BLOCK = 16 };

/* The checksum is a remainder of polynomials. So the first block, times x^128, may be replaced by
 * anything with the same remainder, and added to the second (Gopal and others, "Fast CRC
 * computation for generic polynomials using PCLMULQDQ instruction", 2009). */
__attribute__((target("pclmul"))) static uint32_t by_folding(const char *bytes, size_t size) {
  /* The remainders of x^96 and x^160, with their bits reversed. */
  const __m128i powers = _mm_set_epi64x(0x0ccaa009e, 0x1751997d0);
  __m128i first = _mm_loadu_si128((const void *)bytes) ^ _mm_cvtsi32_si128(-1);
  for (bytes += BLOCK, size -= BLOCK; size >= BLOCK; bytes += BLOCK, size -= BLOCK)
    first = _mm_clmulepi64_si128(first, powers, 0x00) ^ _mm_clmulepi64_si128(first, powers, 0x11) ^
            _mm_loadu_si128((const void *)bytes);
  Bytef rest[2 * BLOCK];
  memcpy(mempcpy(rest, &first, BLOCK), bytes, size);
  return (uint32_t)crc32_z(UINT32_MAX, rest, BLOCK + size);
}
#endif

uint32_t bytes_checksum(const void *bytes, size_t size) {
#ifdef __x86_64__
  if (size >= BLOCK && __builtin_cpu_supports("pclmul"))
    return by_folding(bytes, size);
#endif
  return (uint32_t)crc32_z(0, bytes, size);
}
