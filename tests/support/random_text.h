/* Seeded text for property tests, glued together from the parts that a parser cares about. */
#ifndef SUPPORT_RANDOM_TEXT_H
#define SUPPORT_RANDOM_TEXT_H

#include "base/pcg.h"
#include "base/text.h"

#include <math.h>

/* Up to `most` parts. The caller frees it. */
static inline char *random_text(pcg32 *stream, const char *const *parts, size_t count,
                                size_t most) {
  char *text = text_copy("");
  for (size_t left = pcg_next(stream) % (most + 1); left; left--)
    text_append(&text, "%s", parts[pcg_next(stream) % count]);
  return text;
}

/* Any finite double, with every exponent as likely as another. */
static inline double random_double(pcg32 *stream) {
  union {
    uint64_t bits;
    double value;
  } drawn = {(uint64_t)pcg_next(stream) << 32};
  drawn.bits |= pcg_next(stream);
  return isfinite(drawn.value) ? drawn.value : random_double(stream);
}

#endif
