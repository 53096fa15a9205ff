/* One number in a program's output, told apart from what only begins like one. */
#ifndef BRIDGES_COMMAND_PRINTED_NUMBER_H
#define BRIDGES_COMMAND_PRINTED_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

/* Returns its length, or 0. */
size_t printed_number_read(const char *text, double *value);
/* Whether the number of that length is all of the value, given what follows it. */
bool printed_number_is_whole(const char *text, size_t length);
/* Whether a number that ends a file lacks a part that the program printed the time before. */
bool printed_number_lost_fraction(const char *text, const char *earlier);
bool printed_number_lost_exponent(const char *text, const char *earlier);

#endif
