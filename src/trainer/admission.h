/* Whether a sweep's members fit on this node, and how many at once. */
#ifndef TRAINER_ADMISSION_H
#define TRAINER_ADMISSION_H

#include "trainer/member.h"

/* member_open, for a job that fits. */
member *admission_open(const sweep *runs, size_t index, error *err);
/* The most members like this one that may be open at once. */
size_t admission_limit(const job *task, int ranks);

#endif
