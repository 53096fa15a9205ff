/* Writing a parameter's value for a program to read. */
#ifndef BRIDGES_COMMAND_NUMBER_FORMAT_H
#define BRIDGES_COMMAND_NUMBER_FORMAT_H

#include <stdbool.h>

/* Whether the program reads a number by its columns, as far as a template shows. */
typedef enum { COLUMNS_NO, COLUMNS_MAYBE, COLUMNS_SURELY } column_use;

typedef struct {
  char conversion;      /* 0 without a format */
  int width, precision; /* 0 and -1 where not given */
  column_use columns;
} number_format;

typedef struct {
  char text[512]; /* the largest double fits with the greatest precision */
  bool overflows; /* it is wider than its columns */
  bool is_coarse; /* it was cut to fit them, and has lost more than a millionth */
} written_number;

written_number number_write(number_format format, double number, bool whole);

#endif
