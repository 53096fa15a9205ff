/* What the user reads: a bar on a terminal, plain lines in a log, and notes that disturb neither.
 */
#ifndef BASE_CONSOLE_H
#define BASE_CONSOLE_H

#include "base/error.h"

/* Until then, as in the library, no line or note is printed. `quiet` drops progress and plain
 * lines, but not notes. */
void console_open(const char *program, bool quiet);
/* A line on standard output. */
void console_say(const char *format, ...) PRINTF_LIKE(1);
/* On several ranks, where this process is: "rank 3 on node2". */
void console_locate(const char *place);
/* A line on standard error, after the program's name. Unless it names a rank, it ends with the
 * place. */
void console_note(const char *format, ...) PRINTF_LIKE(1);
/* The same for what leaves a result in doubt, which belongs to no place. */
void console_warn(const char *text);

/* Whether it is time to show progress again. */
bool console_wants_progress(double now);
/* `fraction` and `seconds_left` are NAN where unknown. */
void console_progress(const char *line, double fraction, double seconds_left);

#endif
