/* Numbers as spreadsheets write them. */
#ifndef BASE_CSV_NUMBER_H
#define BASE_CSV_NUMBER_H

/* Flags; a job states one by its place in CSV_MARK_CHOICES. */
typedef enum { CSV_NO_MARK, CSV_POINT, CSV_COMMA, CSV_EITHER_MARK } csv_mark;
#define CSV_MARK_CHOICES "auto|point|comma"

/* Reads `text` with this decimal mark; the other may set off thousands. NAN if it is no number. */
double csv_parse_number(const char *text, csv_mark mark);
/* The decimal marks with which `text` is a number: either for 12 and 1.234, a point for 0.5. */
csv_mark csv_possible_marks(const char *text);

#endif
