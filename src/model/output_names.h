/* The names of a trial's outputs, one after another, each ending in a NUL. An array has one name
 * for all of its numbers: a mark, its length in seven digits, and what users call it. They know its
 * numbers as NAME[0], NAME[1] and so on. */
#ifndef MODEL_OUTPUT_NAMES_H
#define MODEL_OUTPUT_NAMES_H

#include <stdbool.h>
#include <stddef.h>

#define ARRAY_MARK '\x1f'
enum { ARRAY_PREFIX = 8 }; /* the mark and the digits */

/* Zeroed, it stands before the first. */
typedef struct {
  const char *name;
  bool is_array;
  size_t first, length; /* of its numbers, among those of all outputs */
  size_t end;           /* the bytes of the names up to the next */
} output_name;

/* False after the last, or at a name that has no end. */
bool output_names_next(const char *names, size_t size, output_name *each);
/* The place of a number among those of all outputs, or SIZE_MAX. */
size_t output_names_find(const char *names, size_t size, const char *name);
/* Writes the ARRAY_PREFIX bytes before an array's name. */
void output_names_mark(char *prefix, size_t length);

/* The index in a name such as y[3], and in *stem the length of what is before the bracket. SIZE_MAX
 * for any other name. */
size_t element_index(const char *name, size_t *stem);

#endif
