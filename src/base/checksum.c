#include "base/checksum.h"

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
  if (size >= BLOCK / 2) { /* as a block whose first half is 0, and one that ends the bytes */
    __m128i early = _mm_slli_si128(first, 8);
    first = _mm_clmulepi64_si128(early, powers, 0x11) ^
            _mm_unpacklo_epi64(_mm_srli_si128(first, 8), _mm_loadl_epi64((const void *)bytes));
    bytes += BLOCK / 2;
    size -= BLOCK / 2;
  }
  /* The same down to 64 bits, and Barrett's division for the remainder. */
  const __m128i low = _mm_set_epi32(0, 0, 0, -1), power = _mm_set_epi64x(0, 0x163cd6124);
  const __m128i divisor = _mm_set_epi64x(0x1f7011641, 0x1db710641); /* with its reciprocal */
  first = _mm_clmulepi64_si128(first, powers, 0x10) ^ _mm_srli_si128(first, 8);
  first = _mm_clmulepi64_si128(first & low, power, 0x00) ^ _mm_srli_si128(first, 4);
  __m128i quotient = _mm_clmulepi64_si128(first & low, divisor, 0x10) & low;
  first ^= _mm_clmulepi64_si128(quotient, divisor, 0x00);
  uint32_t so_far = ~(uint32_t)_mm_cvtsi128_si32(_mm_srli_si128(first, 4));
  return size ? (uint32_t)crc32_z(so_far, (const Bytef *)bytes, size) : so_far;
}
#endif

uint32_t bytes_checksum(const void *bytes, size_t size) {
#ifdef __x86_64__
  if (size >= BLOCK && __builtin_cpu_supports("pclmul"))
    return by_folding(bytes, size);
#endif
  return (uint32_t)crc32_z(0, bytes, size);
}
