/* Messages to and from a Python model's runner; runner/dsml_runner/channel.py is the other end. */
#ifndef BRIDGES_PYTHON_CHANNEL_H
#define BRIDGES_PYTHON_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
  MESSAGE_DONE,
  MESSAGE_ERROR, /* holds one word */
  MESSAGE_LOAD,
  MESSAGE_BUILD,
  MESSAGE_INIT,
  MESSAGE_COUNT_DRAWS,
  MESSAGE_ADVANCE,
  MESSAGE_SCORE,
  MESSAGE_FEASIBLE,
  MESSAGE_REPORT,
  MESSAGE_CLOSE,
  MESSAGE_FINGERPRINT,
  MESSAGE_LOAD_STATE, /* these two hold a path, which is empty for the spare */
  MESSAGE_STORE_STATE,
  MESSAGE_LOG_PRIOR
} message_kind;

enum { MESSAGE_IS_SHARED = 1 << 8 }; /* added to a kind */

typedef struct {
  uint32_t kind, model, lanes;
  /* To advance, whether steps are scored. To score, 0 or else to time each lane and to leave the
   * rest out after so many microseconds. In a reply, whether the model drew. */
  uint32_t flag;
  uint64_t size; /* of the body */
} message_header;

/* A body holds arrays, or words that each end in NUL. Zeroed, a message is empty. */
typedef struct {
  message_header header;
  char *body;
  size_t capacity, read;
  bool malformed; /* something was asked for that the body does not hold */
  /* A large request lies in a file in memory, whose descriptor is sent in place of the body. That
   * is three times as fast as the socket. */
  bool may_share, is_shared;
  int file;
} message;

void message_begin(message *self, message_header header);
void message_destroy(message *self);

/* Room for an array at the end of the body, which is padded to a multiple of 8 bytes. */
void *message_extend(message *self, size_t bytes);
void message_add_word(message *self, const char *word);
void message_add_real(message *self, double value);
void message_add_integer(message *self, int64_t value);

/* Each takes the next part of the body, or marks it malformed and returns NULL, "" or 0. */
const void *message_take(message *self, size_t bytes);
const char *message_take_word(message *self);
size_t message_take_count(message *self, size_t most);

/* False if the other end has gone, or sends a body larger than `limit`. */
bool message_send(const message *self, int channel);
bool message_receive(message *self, int channel, size_t limit);

#endif
