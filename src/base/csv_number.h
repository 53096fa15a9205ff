/* Numbers as spreadsheets write them. */
#ifndef BASE_CSV_NUMBER_H
#define BASE_CSV_NUMBER_H

#include <stdbool.h>

typedef struct {
  bool valid;
  double value;
  char mark;      /* the decimal mark that it was read with; 0 if it has none */
  char thousands; /* what sets off its thousands, or 0 */
  bool ambiguous; /* as in 1,234 or 1.234, where the mark may also set off thousands */
} written_number;

written_number written_number_read(const char *text);

#endif
