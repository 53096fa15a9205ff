/* Outliving a worker, where the MPI has user-level failure mitigation (ULFM). Elsewhere a death
 * ends the job, and these do nothing. */
#ifndef MPI_DEATHS_H
#define MPI_DEATHS_H

#include <stdbool.h>

/* Makes calls that involve a dead rank return an error. */
void deaths_expect(void);
/* Sets dead[rank] for each rank that is known to have died. */
void deaths_find(bool *dead);

#endif
