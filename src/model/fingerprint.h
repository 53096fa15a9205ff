/* What a rank's results depend on besides its requests, as text that another rank can compare with
 * its own: a line for each file, package and property of the machine. */
#ifndef MODEL_FINGERPRINT_H
#define MODEL_FINGERPRINT_H

#include "base/error.h"

/* What a difference means: another model, other data, or only that the bits are at risk. */
typedef enum { OF_MODEL = 'M', OF_DATA = 'D', OF_PLATFORM = 'P' } fingerprint_kind;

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
