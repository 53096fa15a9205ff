/* The journal's files, RUN/journal/NUMBER.bin. Each start and each save begins a new one, so
 * nothing is ever written after a torn record, and within a file rounds only rise. */
#ifndef STORE_JOURNAL_H
#define STORE_JOURNAL_H

#include "model/record.h"

typedef struct {
  int64_t number, first_round, last_round;
  bool lists;      /* whether any of its records is listed */
  bool is_earlier; /* of another start, so that it may hold work to recall */
  char *bytes;     /* all of it, while it is being recalled */
  byte_reader unread;
} journal_file;

/* Zeroed, it is closed. */
typedef struct {
  char *folder;
  journal_file *files; /* oldest first */
  size_t count;
  int64_t last_number, last_earlier_round;
  /* The last file, while `size` is not 0. */
  int descriptor;
  size_t size;
  bool unsynced, is_new;
  bool holds_back;  /* whether short records wait for journal_write, which takes them all at once */
  byte_writer held; /* they count in `size` */
} journal;

/* `used` is the number of a file that is known to have existed, or 0. */
bool journal_open(journal *self, const char *run_folder, int64_t used, error *err);
void journal_close(journal *self);

/* A whole record. Once written it survives the process, and once synced the machine. */
bool journal_append(journal *self, const byte_writer *entry, error *err);
bool journal_write(journal *self, error *err);
bool journal_sync(journal *self, error *err);
/* Syncs the last file and closes it. */
bool journal_end_file(journal *self, error *err);

/* Leaves that to the copy which is returned, and goes on with a new file. Nothing may be held back.
 * The caller closes the copy, which recalls nothing. */
journal journal_hand_over(journal *self);

typedef void record_visitor(void *context, const record *found);

/* Visits what earlier starts recorded of some rounds, in the order written. `first` never falls
 * from one call to the next. */
bool journal_recall(journal *self, int64_t first, int64_t last, record_visitor *visit,
                    void *context, error *err);
/* Removes the files that end before a round, unless they list evaluations and their number is above
 * `folded`. The newest always stays, so that its absence shows a loss. */
void journal_drop(journal *self, int64_t round, int64_t folded);

/* The whole of a file, for the caller to free; NULL on failure. */
char *journal_read(const char *journal_folder, int64_t number, byte_reader *reader, error *err);

#endif
