#include "model/output_names.h"

#include <stdint.h>
#include <string.h>

static size_t number_of(const char *digits, size_t count) {
  size_t number = 0;
  for (size_t i = 0; i < count; i++)
    number = 10 * number + (size_t)(digits[i] - '0');
  return number;
}

static size_t count_digits(const char *text) {
  size_t count = 0;
  while (text[count] >= '0' && text[count] <= '9')
    count++;
  return count;
}

bool output_names_next(const char *names, size_t size, output_name *each) {
  const char *end = each->end < size ? memchr(names + each->end, 0, size - each->end) : NULL;
  if (!end)
    return false;
  const char *own = names + each->end;
  bool is_array = *own == ARRAY_MARK && count_digits(own + 1) >= ARRAY_PREFIX - 1;
  *each =
      (output_name){is_array ? own + ARRAY_PREFIX : own, is_array, each->first + each->length,
                    is_array ? number_of(own + 1, ARRAY_PREFIX - 1) : 1, (size_t)(end + 1 - names)};
  return true;
}

size_t output_names_find(const char *names, size_t size, const char *name) {
  size_t stem = 0, index = element_index(name, &stem);
  for (output_name each = {0}; output_names_next(names, size, &each);)
    if (!each.is_array && strcmp(each.name, name) == 0)
      return each.first;
    else if (each.is_array && index < each.length && strncmp(each.name, name, stem) == 0 &&
             !each.name[stem])
      return each.first + index;
  return SIZE_MAX;
}

void output_names_mark(char *prefix, size_t length) {
  *prefix = ARRAY_MARK;
  for (size_t i = ARRAY_PREFIX - 1; i; i--, length /= 10)
    prefix[i] = (char)('0' + length % 10);
}

size_t element_index(const char *name, size_t *stem) {
  const char *bracket = strrchr(name, '[');
  size_t digits = bracket ? count_digits(bracket + 1) : 0;
  if (!digits || digits >= ARRAY_PREFIX || strcmp(bracket + 1 + digits, "]") != 0 ||
      (digits > 1 && bracket[1] == '0'))
    return SIZE_MAX;
  *stem = (size_t)(bracket - name);
  return number_of(bracket + 1, digits);
}
