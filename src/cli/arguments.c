#include "cli/arguments.h"

#include <getopt.h>
#include <string.h>

bool arguments_reject(int result, char **argv, error *err) {
  const char *written = argv[optind - 1];
  if (result == ':')
    return FAIL(err, STATUS_USAGE, "%s needs a value; see --help", written);
  if (optopt && strncmp(written, "--", 2) != 0)
    return FAIL(err, STATUS_USAGE, "unknown option -%c; see --help", optopt);
  return FAIL(err, STATUS_USAGE, "unknown option %s; see --help", written);
}
