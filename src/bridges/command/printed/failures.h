/* Lines in which a program says that it has failed. Some say so in every run, of something that
 * does not matter, so the engine compares a run's count with that of the others. */
#ifndef BRIDGES_COMMAND_PRINTED_FAILURES_H
#define BRIDGES_COMMAND_PRINTED_FAILURES_H

#include <stdbool.h>
#include <stddef.h>

bool line_says_failure(const char *line);
/* How many different ones the ends of these files hold. Numbers and paths make no difference. */
size_t printed_failures_count(const char *folder, const char *const *names, size_t count);

#endif
