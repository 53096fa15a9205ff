/* Whether a job goes to the isotropic family, for a caller that must know before it writes one. */
#ifndef LIBRARY_LARGE_H
#define LIBRARY_LARGE_H

#include <stdbool.h>

/* As dsml_is_large. */
bool job_is_large(const char *text, const char *folder, const void *start, int traits);

#endif
