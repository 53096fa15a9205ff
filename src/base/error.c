#include "base/error.h"

#include <stdio.h>

void error_vset(error *err, exit_status code, const char *format, va_list arguments) {
  err->status = code;
  vsnprintf(err->message, sizeof err->message, format, arguments);
}

void error_set(error *err, exit_status code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_vset(err, code, format, arguments);
  va_end(arguments);
}

void error_prefix(error *err, const char *format, ...) {
  error context, cause = *err;
  va_list arguments;
  va_start(arguments, format);
  error_vset(&context, cause.status, format, arguments);
  va_end(arguments);
  error_set(err, cause.status, "%s: %s", context.message, cause.message);
}
