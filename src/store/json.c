#include "store/json.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

json_t *json_finite(double value) {
  return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_text(const char *text) {
  json_t *item = json_string(text);
  char *plain = text_copy(text);
  for (char *c = plain; *c; c++)
    *c = (char)(*c & 0x80 ? '?' : *c);
  item = item ? item : json_string(plain);
  free(plain);
  return item;
}

json_t *json_element(const array *values, size_t index) {
  if (type_is_whole(values->type))
    return json_integer(type_read_whole(values->type, values->data, index));
  return json_finite(type_read(values->type, values->data, index));
}

static json_t *json_choice(const dsml_parameter *named, size_t index) {
  dsml_choice_type type = named->choice_types[index];
  if (type == DSML_CHOICE_FLAG)
    return json_boolean(named->choice_numbers[index] != 0);
  if (type == DSML_CHOICE_INTEGER)
    return json_integer(strtoll(named->choices[index], NULL, 10));
  /* JSON has no number for inf. */
  return isfinite(named->choice_numbers[index]) ? json_real(named->choice_numbers[index])
                                                : json_string(named->choices[index]);
}

json_t *json_parameter(const parameter *own, const array *values, size_t index) {
  const dsml_parameter *named = &own->public;
  if (!parameter_is_active(own, values->type, values->data))
    return json_null();
  double value = type_read(values->type, values->data, index);
  if (parameter_choice(named, value))
    return json_choice(named, (size_t)value);
  if (named->kind == DSML_INTEGER && value >= -0x1p63 && value < 0x1p63)
    return json_integer(type_read_whole(values->type, values->data, index));
  return json_element(values, index);
}

/* Jansson gives every real 17 digits, which makes 0.3 into 0.29999999999999999. */
char *json_format(const json_t *contents) {
  char *text = json_dumps(contents, JSON_INDENT(2) | JSON_ENCODE_ANY), *end = text;
  bool is_quoted = false;
  for (const char *c = text; *c;) {
    size_t length = is_quoted ? 0 : strspn(c, "-0123456789");
    if (length && (c[length] == '.' || c[length] == 'e')) {
      length = strspn(c, "-+0123456789.e");
      short_text fewest = typed_real_text(strtod(c, NULL));
      size_t kept = smaller(strlen(fewest.text), length);
      end = (char *)memmove(end, kept < length ? fewest.text : c, kept) + kept;
    } else {
      length = larger(length, *c == '\\' ? 2 : 1);
      is_quoted ^= *c == '"';
      end = (char *)memmove(end, c, length) + length;
    }
    c += length;
  }
  *end = '\0';
  return text;
}

bool json_write(const folder_lock *lock, const char *file, json_t *contents, error *err) {
  char *text = json_format(contents), *path = path_join(lock->folder, file);
  text_append(&text, "\n");
  bool ok = lock_check(lock, err) && file_replace(path, text, err);
  free(text);
  free(path);
  json_decref(contents);
  return ok;
}

json_t *json_read(const char *folder, const char *file) {
  char *path = path_join(folder, file);
  json_t *contents = json_load_file(path, 0, NULL);
  free(path);
  if (json_is_object(contents))
    return contents;
  json_decref(contents);
  return NULL;
}
