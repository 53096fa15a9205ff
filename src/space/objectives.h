/* The job's [objectives]: further outputs of a score, which are traded against each other. The
 * score itself then only tells whether an evaluation has failed. */
#ifndef SPACE_OBJECTIVES_H
#define SPACE_OBJECTIVES_H

#include "base/options.h"

enum { MOST_OBJECTIVES = 6 };

/* Zeroed, there are none. */
typedef struct {
  size_t count;
  const char *const *names;      /* which the options own */
  double signs[MOST_OBJECTIVES]; /* multiply each into a loss */
} objective_list;

/* Bad values are left in the job. */
void objectives_read(objective_list *self, options *job);
bool objectives_include(const objective_list *self, const char *name);

#endif
