/* What the programs share in reading a command line. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "base/error.h"

/* Describes what getopt_long returned as '?' or ':', given an option string that begins with ':'.
 * Returns false. */
bool arguments_reject(int result, char **argv, error *err);

#endif
