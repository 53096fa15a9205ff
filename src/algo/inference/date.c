#include "algo/inference/date.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

static const char *read_fraction(const char *text, double *fraction) {
  double digits = 0, scale = 1;
  for (; isdigit((unsigned char)*text) && scale < 1e15; text++) {
    digits = 10 * digits + (*text - '0');
    scale *= 10;
  }
  *fraction = digits / scale;
  return text;
}

/* The order of 01/02/2024 or 01-02-03 would be a guess. */
static const char *read_day(const char *text, struct tm *parts) {
  size_t lead = strspn(text, "0123456789");
  if (lead == 4)
    return strptime(text, text[lead] == '/' ? "%Y/%m/%d" : "%Y-%m-%d", parts);
  const char *end = strptime(text, "%d.%m.%Y", parts);
  return end && parts->tm_year + 1900 >= 1000 ? end : NULL;
}

bool date_read(const char *text, instant *moment) {
  struct tm parts = {0};
  *moment = (instant){0};
  text = read_day(text, &parts);
  if (text && (*text == 'T' || *text == ' ')) {
    text = strptime(text + 1, "%H:%M", &parts);
    if (text && *text == ':') {
      text = strptime(text, ":%S", &parts);
      if (text && (*text == '.' || *text == ','))
        text = read_fraction(text + 1, &moment->fraction);
    }
    if (text && *text)
      text = strptime(text, "%z", &parts);
  }
  if (!text || *text)
    return false;
  int day = parts.tm_mday;
  long zone = parts.tm_gmtoff;
  moment->seconds = timegm(&parts) - zone;
  return parts.tm_mday == day; /* timegm moves the 30th of February on */
}
