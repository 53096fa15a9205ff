#include "bridges/python/channel.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SPARE_BYTES = 256 };      /* for the little that follows a state */
enum { LEAST_SHARED = 1 << 18 }; /* bytes, which overfill a socket's buffer */

void message_begin(message *self, message_header header) {
  self->header = header;
  self->header.size = self->read = 0;
  self->malformed = false;
}

void message_destroy(message *self) {
  if (self->is_shared) {
    munmap(self->body, self->capacity);
    close(self->file);
  } else {
    free(self->body);
  }
}

/* NULL where the system has no such files to give. */
static char *map_new_file(size_t size, int *file) {
  *file = memfd_create("dsml-request", MFD_CLOEXEC);
  void *bytes = *file >= 0 && ftruncate(*file, (off_t)size) == 0
                    ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0)
                    : MAP_FAILED;
  if (bytes == MAP_FAILED && *file >= 0)
    close(*file);
  return bytes == MAP_FAILED ? NULL : bytes;
}

static void enlarge(message *self, size_t capacity) {
  message old = *self;
  self->body =
      self->may_share && capacity >= LEAST_SHARED ? map_new_file(capacity, &self->file) : NULL;
  self->is_shared = self->body;
  self->body = self->is_shared ? self->body : reallocate(NULL, capacity, 1);
  self->capacity = capacity;
  if (old.body)
    memcpy(self->body, old.body, old.header.size);
  message_destroy(&old);
}

static char *grow(message *self, size_t bytes) {
  size_t used = self->header.size;
  if (used + bytes >= self->capacity)
    enlarge(self, used + bytes + self->capacity / 2 + SPARE_BYTES);
  self->header.size += bytes;
  return self->body + used;
}

void *message_extend(message *self, size_t bytes) {
  char *room = grow(self, round_up(bytes, 8));
  memset(room + bytes, 0, round_up(bytes, 8) - bytes);
  return room;
}

void message_add_word(message *self, const char *word) {
  size_t bytes = strlen(word) + 1;
  memcpy(grow(self, bytes), word, bytes);
}

void message_add_real(message *self, double value) {
  message_add_word(self, real_text(value).text);
}

void message_add_integer(message *self, int64_t value) {
  short_text word;
  snprintf(word.text, sizeof word.text, "%" PRId64, value);
  message_add_word(self, word.text);
}

const void *message_take(message *self, size_t bytes) {
  self->malformed |= round_up(bytes, 8) > self->header.size - self->read;
  if (self->malformed)
    return NULL;
  const char *part = self->body + self->read;
  self->read += round_up(bytes, 8);
  return part;
}

const char *message_take_word(message *self) {
  size_t left = self->header.size - self->read;
  self->malformed |= !left || !memchr(self->body + self->read, 0, left);
  if (self->malformed)
    return "";
  const char *word = self->body + self->read;
  self->read += strlen(word) + 1;
  return word;
}

size_t message_take_count(message *self, size_t most) {
  const char *word = message_take_word(self);
  size_t digits = strspn(word, "0123456789"), count = strtoull(word, NULL, 10);
  self->malformed |= !digits || word[digits] || count > most;
  return self->malformed ? 0 : count;
}

static bool send_file(int file, int channel) {
  _Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof file)] = {0};
  struct msghdr letter = {.msg_iov = &(struct iovec){"", 1},
                          .msg_iovlen = 1,
                          .msg_control = room,
                          .msg_controllen = sizeof room};
  struct cmsghdr *control = CMSG_FIRSTHDR(&letter);
  control->cmsg_len = CMSG_LEN(sizeof file);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  memcpy(CMSG_DATA(control), &file, sizeof file);
  return TEMP_FAILURE_RETRY(sendmsg(channel, &letter, MSG_NOSIGNAL)) == 1;
}

bool message_send(const message *self, int channel) {
  message_header header = self->header;
  bool shares = self->is_shared && header.size >= LEAST_SHARED;
  header.kind += shares ? MESSAGE_IS_SHARED : 0;
  struct iovec parts[] = {{&header, sizeof header}, {self->body, shares ? 0 : header.size}};
  while (parts[0].iov_len || parts[1].iov_len) {
    ssize_t sent =
        sendmsg(channel, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR)
      return false;
    for (size_t i = 0; i < 2 && sent > 0; i++) {
      size_t done = smaller((size_t)sent, parts[i].iov_len);
      parts[i] = (struct iovec){(char *)parts[i].iov_base + done, parts[i].iov_len - done};
      sent -= (ssize_t)done;
    }
  }
  return !shares || send_file(self->file, channel);
}

static bool receive_all(int channel, void *into, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    ssize_t got = recv(channel, (char *)into + done, bytes - done, 0);
    if (got == 0 || (got < 0 && errno != EINTR))
      return false;
    done += got > 0 ? (size_t)got : 0;
  }
  return true;
}

bool message_receive(message *self, int channel, size_t limit) {
  message_header header = {0};
  bool arrived = receive_all(channel, &header, sizeof header);
  message_begin(self, header);
  self->malformed = arrived && header.size > limit;
  return arrived && !self->malformed && receive_all(channel, grow(self, header.size), header.size);
}
