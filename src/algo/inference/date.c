#include "algo/inference/date.h"

#include <ctype.h>
#include <stddef.h>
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

bool date_read(const char *text, instant *moment) {
  struct tm parts = {0};
  *moment = (instant){0};
  for (size_t i = 0; i < 4; i++) /* else 01-02-03 would be in the year 1 */
    if (!isdigit((unsigned char)text[i]))
      return false;
  text = strptime(text, "%Y-%m-%d", &parts);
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
