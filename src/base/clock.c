#include "base/clock.h"

#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { MINUTE = 60, HOUR = 3600, DAY = 86400 };

double clock_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void clock_sleep(double seconds) {
  struct timespec span = {(time_t)seconds, (long)(1e9 * fmod(seconds, 1))};
  nanosleep(&span, NULL);
}

/* Reads a number made of the characters `allowed` alone: strtod also takes signs, "inf" and hex. */
static bool read_number(const char **text, const char *allowed, double *value) {
  char digits[24] = "", *end;
  size_t length = strspn(*text, allowed);
  if (!length || length >= sizeof digits)
    return false;
  memcpy(digits, *text, length);
  *value = strtod(digits, &end);
  *text += length;
  return !*end;
}

static bool parse_clock_face(const char *text, double *seconds) {
  static const double weights[] = {HOUR, MINUTE, 1};
  double days = 0, parts[3];
  bool has_days = strchr(text, '-');
  if (has_days && (!read_number(&text, "0123456789", &days) || *text++ != '-'))
    return false;
  size_t count = 0;
  do {
    if (count == 3 || !read_number(&text, "0123456789", &parts[count]))
      return false;
    if (count && parts[count] >= 60)
      return false;
    count++;
  } while (*text++ == ':');
  *seconds = days * DAY;
  for (size_t i = 0; i < count; i++)
    *seconds += parts[i] * weights[has_days ? i : i + 3 - count];
  return !text[-1];
}

static bool parse_with_units(const char *text, double *seconds) {
  static const struct {
    const char *name;
    double seconds;
  } units[] = {{"ms", 1e-3}, {"min", MINUTE}, {"s", 1}, {"m", MINUTE}, {"h", HOUR}, {"d", DAY}};
  *seconds = 0;
  do {
    double amount;
    if (!read_number(&text, "0123456789.", &amount))
      return false;
    text += strspn(text, " ");
    size_t unit = 0;
    while (strncasecmp(text, units[unit].name, strlen(units[unit].name)) != 0)
      if (++unit == COUNT_OF(units))
        return false;
    *seconds += amount * units[unit].seconds;
    text += strlen(units[unit].name);
    text += strspn(text, " ");
  } while (*text);
  return true;
}

bool duration_parse(const char *text, double *seconds) {
  text += strspn(text, " ");
  return strpbrk(text, ":-") ? parse_clock_face(text, seconds) : parse_with_units(text, seconds);
}

short_text duration_text(double seconds) {
  short_text result;
  long whole = lround(fmin(seconds, 1e12));
  if (seconds < 1)
    snprintf(result.text, sizeof result.text, "%.3gms", fmin(seconds * 1e3, 999));
  else if (whole < MINUTE)
    snprintf(result.text, sizeof result.text, "%.3gs", seconds);
  else if (whole < HOUR)
    snprintf(result.text, sizeof result.text, "%ldm%02lds", whole / MINUTE, whole % MINUTE);
  else if (whole < DAY)
    snprintf(result.text, sizeof result.text, "%ldh%02ldm", whole / HOUR, whole % HOUR / MINUTE);
  else
    snprintf(result.text, sizeof result.text, "%ldd%02ldh", whole / DAY, whole % DAY / HOUR);
  return result;
}
