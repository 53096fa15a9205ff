/* What a rank's results depend on besides its requests, as text that another rank can compare with
 * its own: a line for each file, package and property of the machine. */
#ifndef MODEL_FINGERPRINT_H
#define MODEL_FINGERPRINT_H

#include "base/error.h"

/* What a difference means: another model, other data, or only that the bits are at risk. */
typedef enum { OF_MODEL = 'M', OF_DATA = 'D', OF_PLATFORM = 'P' } fingerprint_kind;

/* Other lines list the model's files, for a later start to compare. Each is one of these and an
 * absolute path. */
typedef enum {
  FILE_READ = 'R',       /* in setting the model up */
  FILE_READ_LATER = 'L', /* in one of its calls, so that a start may well not hear of it */
  FILE_NAMED = 'N',      /* in the text of another, and perhaps never read */
  FILE_WRITTEN = 'W',    /* by the model itself, so that a change in it means nothing */
  FILE_WORDS = 'T'       /* with a text that may name files, in place of a path */
} fingerprint_role;

void fingerprint_list(char **text, fingerprint_role role, const char *path);
/* Such lines come from a Python process at any time, and hold for all the models in it. These two
 * add to them, and return all so far. They are for the thread that calls models. */
void fingerprint_hear(const char *lines);
const char *fingerprint_heard(void);

void fingerprint_add(char **text, fingerprint_kind kind, const char *subject, const char *value);
/* A file or a folder. Of a large one it takes samples, since every rank reads them. */
void fingerprint_add_file(char **text, fingerprint_kind kind, const char *path);
void fingerprint_add_file_as(char **text, fingerprint_kind kind, const char *subject,
                             const char *path);
/* The program, the CPU's instruction set and the maths library. */
void fingerprint_add_platform(char **text);

/* Compares the subjects that both have. Fails at another model or other data, and extends *doubts
 * by a line for each other difference. `home` is where `ours` is from. */
bool fingerprint_compare(const char *ours, const char *theirs, const char *home, char **doubts,
                         error *err);

#endif
