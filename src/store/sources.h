/* RUN/sources.txt: the files that a run's model depends on, each with a digest of what it held when
 * the run's scores were last known to be the model's. A line is a role, a digest and a path. */
#ifndef STORE_SOURCES_H
#define STORE_SOURCES_H

#include "engine/job.h"

typedef struct {
  char role; /* a fingerprint_role */
  char *path;
  uint64_t digest;  /* of its contents */
  uint64_t stamp;   /* of its sizes and times, when this start first saw it */
  bool is_searched; /* for the names of others, if it is read later */
} source_file;

/* Zeroed, there are none. */
typedef struct {
  const job *job;
  source_file *items;
  size_t count;
  char *words;     /* of a command, which may name files too */
  int64_t edition; /* how often they have changed */
  int64_t began;   /* this start, in nanoseconds of the files' clock */
  bool is_stored, has_scored, unsaved;
} sources;

/* Takes the files in a model's fingerprint, and those that they name. Returns the names of those
 * that differ from what `folder` has on record, for the caller to free; NULL if none does. `folder`
 * is NULL for a new run. */
char *sources_open(sources *self, const job *task, const char *folder, const char *fingerprint);
void sources_close(sources *self);
/* After each piece of work, with the lines that ranks have added to their fingerprints, if any. */
void sources_note(sources *self, const char *lines);
/* As sources_open returns, for those that have changed within this start. */
char *sources_changed(const sources *self);
bool sources_save(sources *self, const char *folder, error *err);

#endif
