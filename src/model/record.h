/* One entry of the journal: a finished piece of work under its name. The layout is released.
 * Numbers have the machine's byte order, and each part is padded with zeros to 8 bytes.
 *
 *   frame     "dsj1"; the CRC-32 of the rest of the record; the record's size, as 64 bits
 *   heading   as below, then the host's name and a NUL
 *   results   see results.h
 *   if listed, a double per column for the scores in a sum, then a point of doubles per row
 *
 * A reader skips a damaged record by looking for a frame 8 bytes on. By arrival, the first record
 * has round 0 and the job's digest as its name, and the kth result has round k. */
#ifndef MODEL_RECORD_H
#define MODEL_RECORD_H

#include "model/results.h"

typedef struct {
  int64_t round, generation;
  uint64_t name;        /* a digest of all that the trial's results depend on */
  uint64_t row, column; /* where in the trial the piece begins */
  uint64_t listed;      /* whether its cells are rows of the run's evaluations */
  uint64_t dimension;   /* of a point */
  uint64_t host_size;
} record_heading;

/* A view. */
typedef struct {
  const record_heading *heading;
  const char *host;
  /* If it is listed: a point per row, and per column the number of scores in a sum. */
  const double *points, *scores;
  results results;
} record;

/* Starts `to` anew. Then come the results, and if it is listed the scores and the points. */
void record_begin(byte_writer *to, record_heading heading, const char *host);
void record_end(byte_writer *to);
const record_heading *record_heading_of(const byte_writer *entry);
/* The next whole record, past any bytes that are torn or damaged. False at the end. */
bool record_next(byte_reader *from, record *found);

#endif
