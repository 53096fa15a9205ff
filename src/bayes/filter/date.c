#include "bayes/filter/date.h"

#include <string.h>
#include <time.h>

/* The order of 01/02/2024 or 01-02-03 would be a guess. */
static const char *const DAYS[] = {"%Y-%m-%d", "%Y/%m/%d",  "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y",
                                   "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", NULL};
static const char *const CLOCKS[] = {" %I:%M:%S %p", " %I:%M %p", " %T", " %R", "T%T", "T%R", NULL};

/* Reads the first of the formats that fits the start of *text, and returns it; else NULL. */
static const char *read_any(const char **text, const char *const *formats, struct tm *parts) {
  for (; *formats; formats++) {
    struct tm tried = *parts;
    const char *end = strptime(*text, *formats, &tried);
    /* %Y would take the 24 of 01.03.24 for a year. */
    if (end && (!strstr(*formats, "%Y") || tried.tm_year + 1900 >= 1000 ||
                strspn(*text, "0123456789") == 4)) {
      *text = end;
      *parts = tried;
      return *formats;
    }
  }
  return NULL;
}

bool date_read(const char *text, const char *format, instant *moment) {
  struct tm parts = {.tm_mday = 1};
  const char *last = read_any(&text, format ? (const char *[]){format, NULL} : DAYS, &parts);
  if (!last)
    return false;
  const char *clock = *text == ' ' || *text == 'T' ? read_any(&text, CLOCKS, &parts) : NULL;
  bool at_seconds = strchr("STs", strchr(clock ? clock : last, '\0')[-1]);
  double digits = 0, scale = 1;
  if (at_seconds && (*text == '.' || *text == ','))
    for (text++; *text >= '0' && *text <= '9' && scale < 1e15; text++) {
      digits = 10 * digits + (*text - '0');
      scale *= 10;
    }
  if (clock || at_seconds)
    read_any(&text, (const char *[]){"%z", " UTC", NULL}, &parts);
  int day = parts.tm_mday;
  long zone = parts.tm_gmtoff;
  *moment = (instant){timegm(&parts) - zone, digits / scale};
  return !*text && parts.tm_mday == day; /* timegm moves the 30th of February on */
}
