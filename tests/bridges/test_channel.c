#include "bridges/python/channel.h"
#include "support/random_text.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void connect_ends(int ends[2]) {
  ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
}

START_TEST(a_message_arrives_as_it_was_sent) {
  int ends[2];
  connect_ends(ends);
  pcg32 stream = pcg_from_key(4);
  message sent = {0}, got = {0};
  for (uint32_t size = 0; size < 200; size++) {
    double real = random_double(&stream);
    message_begin(&sent, (message_header){MESSAGE_ADVANCE, size, 2, 1, 0});
    memset(message_extend(&sent, size), 'a', size);
    message_add_word(&sent, "");
    message_add_integer(&sent, size);
    message_add_real(&sent, real);
    ck_assert(message_send(&sent, ends[0]) && message_receive(&got, ends[1], 1000));
    ck_assert_mem_eq(&got.header, &sent.header, sizeof got.header);
    ck_assert_mem_eq(message_take(&got, size), sent.body, size);
    ck_assert_str_eq(message_take_word(&got), "");
    ck_assert_uint_eq(message_take_count(&got, size), size);
    ck_assert(strtod(message_take_word(&got), NULL) == real);
    ck_assert(!got.malformed && got.read == got.header.size);
    ck_assert(!*message_take_word(&got) && got.malformed);
  }
  message_destroy(&sent);
  message_destroy(&got);
}
END_TEST

/* Takes parts at random until the body is found wanting. */
static void take_all(message *got, pcg32 *stream) {
  while (!got->malformed) {
    size_t size = 1 + pcg_next(stream) % 20, start = got->read;
    if (size % 3 == 0 && message_take(got, size))
      ck_assert(start + size <= got->header.size);
    if (size % 3 == 1)
      ck_assert(start + strlen(message_take_word(got)) <= got->header.size);
    if (size % 3 == 2)
      ck_assert(message_take_count(got, size) <= size);
    ck_assert(got->read <= got->header.size);
  }
}

START_TEST(no_reply_is_read_past_its_end) {
  enum { LIMIT = 48 };
  pcg32 stream = pcg_from_key(5);
  for (int i = 0; i < 3000; i++) {
    int ends[2];
    connect_ends(ends);
    struct {
      message_header header;
      char body[64];
    } bytes = {{.size = i % 10 ? pcg_next(&stream) % 64 : UINT64_MAX - (uint64_t)i % 50}};
    for (size_t k = 0; k < sizeof bytes.body; k++)
      bytes.body[k] = "\0\00019-x"[pcg_next(&stream) % 6];
    size_t written = pcg_next(&stream) % sizeof bytes;
    ck_assert_int_eq(write(ends[0], &bytes, written), written);
    close(ends[0]);
    message got = {0};
    bool whole = bytes.header.size <= LIMIT && written >= sizeof bytes.header + bytes.header.size;
    ck_assert(message_receive(&got, ends[1], LIMIT) == whole);
    if (whole)
      take_all(&got, &stream);
    message_destroy(&got);
    close(ends[1]);
  }
}
END_TEST

RUN_TESTS(a_message_arrives_as_it_was_sent, no_reply_is_read_past_its_end)
