/* Functions that can fail return false and leave one message for the user. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdarg.h>
#include <stdbool.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* The programs' exit statuses. */
typedef enum {
  STATUS_OK = 0,
  STATUS_FAILED = 1,
  STATUS_USAGE = 2,
  STATUS_STOPPED = 75
} exit_status;

typedef struct {
  exit_status status;
  char message[4096];
} error;

void error_set(error *err, exit_status code, const char *format, ...) PRINTF_LIKE(3);
void error_vset(error *err, exit_status code, const char *format, va_list arguments);
/* Puts "CONTEXT: " before the message. */
void error_prefix(error *err, const char *format, ...) PRINTF_LIKE(2);

/* A macro, so that static analysis sees the false. */
#define FAIL(err, code, ...) (error_set(err, code, __VA_ARGS__), false)

#endif
