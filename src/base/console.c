#include "base/console.h"

#include "base/clock.h"
#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static struct {
  const char *program;
  char place[128];
  bool bar_shown;
  double opened, shown;
  /* Only console_open refers to these, so the library links no code that prints. */
  void (*say)(const char *format, va_list arguments);
  void (*note)(const char *text);
} console;

/* 0 for a log. Under mpirun the output is always a terminal, but then one without a width. */
static int terminal_columns(void) {
  struct winsize window;
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
}

static void clear_bar(void) {
  if (!console.bar_shown)
    return;
  fputs("\r\033[K", stdout);
  fflush(stdout);
  console.bar_shown = false;
}

static void print_line(const char *format, va_list arguments) {
  clear_bar();
  vprintf(format, arguments);
  putchar('\n');
  fflush(stdout);
}

void console_say(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (console.say)
    console.say(format, arguments);
  va_end(arguments);
}

void console_locate(const char *place) {
  snprintf(console.place, sizeof console.place, " (%s)", place);
}

static bool names_a_rank(const char *text) {
  for (const char *word = text; (word = strstr(word, "rank "));) {
    size_t digits = strspn(word += strlen("rank "), "0123456789");
    if (digits && strncmp(word + digits, " on ", 4) == 0)
      return true;
  }
  return false;
}

/* In one write, so that the lines of several ranks do not mix. */
static void print_note(const char *text) {
  clear_bar();
  fprintf(stderr, "%s: %s%s\n", console.program, text, names_a_rank(text) ? "" : console.place);
}

static void abort_for_memory(double bytes) {
  console_note("out of memory, asking for %.3g bytes", bytes);
  abort();
}

void console_open(const char *program, bool quiet) {
  console.program = program;
  console.say = quiet ? NULL : print_line;
  console.note = print_note;
  console.opened = console.shown = clock_now();
  memory_exhausted = abort_for_memory;
}

void console_note(const char *format, ...) {
  error note;
  va_list arguments;
  va_start(arguments, format);
  error_vset(&note, STATUS_OK, format, arguments);
  va_end(arguments);
  if (console.note)
    console.note(note.message);
}

void console_warn(const char *text) {
  clear_bar();
  fprintf(stderr, "%s: warning: %s\n", console.program, text);
}

bool console_wants_progress(double now) {
  /* A log gets a line after a second, then ever fewer, down to one a minute. */
  double in_log = fmin(fmax(console.shown - console.opened, 1), 60);
  return console.say && now - console.shown >= (terminal_columns() ? 0.1 : in_log);
}

void console_progress(const char *line, double fraction, double seconds_left) {
  enum { BAR = 16 };
  console.shown = clock_now();
  int columns = terminal_columns();
  char *text = text_copy("");
  if (columns && !isnan(fraction))
    text_append(&text, "[%-*.*s] ", BAR, (int)(fraction * BAR), "################");
  if (!isnan(fraction))
    text_append(&text, "%3.0f%%  ", floor(100 * fraction));
  if (isfinite(seconds_left))
    text_append(&text, "%s left  ", duration_text(ceil(seconds_left)).text);
  text_append(&text, "%s", line);
  if (columns)
    printf("\r%.*s\033[K", columns - 1, text);
  else
    puts(text);
  console.bar_shown = columns > 0;
  fflush(stdout);
  free(text);
}
