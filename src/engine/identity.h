/* Checksums of a job's files, and a digest of the whole job. */
#ifndef ENGINE_IDENTITY_H
#define ENGINE_IDENTITY_H

#include "engine/job.h"

/* A line "CHECKSUM KEY" for each file that the job names. The caller frees it. */
char *identity_of_files(const job *self);
/* A digest of the keys that alter the computation, and of those checksums. */
uint64_t identity_digest(const job *self, const char *files);

#endif
