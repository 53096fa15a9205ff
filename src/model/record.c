#include "model/record.h"

#include "base/checksum.h"

#define MAGIC "dsj1"

/* The checksum covers all that follows it. */
typedef struct {
  char magic[4];
  uint32_t checksum;
  uint64_t size; /* of the whole record */
} frame;

static uint32_t checksum_of(const frame *start) {
  return bytes_checksum(&start->size, start->size - offsetof(frame, size));
}

void record_begin(byte_writer *to, record_heading heading, const char *host) {
  to->size = 0;
  heading.host_size = strlen(host) + 1;
  bytes_extend(to, sizeof(frame));
  bytes_append(to, &heading, sizeof heading);
  bytes_append(to, host, heading.host_size);
}

void record_end(byte_writer *to) {
  frame *start = (frame *)to->data;
  memcpy(start->magic, MAGIC, sizeof start->magic);
  start->size = to->size;
  start->checksum = checksum_of(start);
}

const record_heading *record_heading_of(const byte_writer *entry) {
  return (const record_heading *)(entry->data + sizeof(frame));
}

static bool read_body(byte_reader body, record *found) {
  const record_heading *heading = found->heading = bytes_take(&body, 1, sizeof *heading);
  found->host = heading ? bytes_take(&body, heading->host_size, 1) : NULL;
  if (!found->host || !memchr(found->host, 0, heading->host_size) ||
      heading->dimension > INT32_MAX || !results_read(&body, &found->results))
    return false;
  const cell_details *details = &found->results.details;
  if (heading->listed) {
    found->scores = bytes_take(&body, details->columns, sizeof(double));
    found->points = bytes_take(&body, details->rows, heading->dimension * sizeof(double));
  }
  return body.next && (!heading->listed || details->seconds);
}

bool record_next(byte_reader *from, record *found) {
  for (; from->next && from->left >= sizeof(frame); bytes_take(from, 1, 8)) {
    const frame *start = (const frame *)from->next;
    if (memcmp(start->magic, MAGIC, sizeof start->magic) == 0 && start->size >= sizeof *start &&
        start->size <= from->left && start->size % 8 == 0 &&
        start->checksum == checksum_of(start) &&
        read_body((byte_reader){(const char *)(start + 1), start->size - sizeof *start}, found))
      return bytes_take(from, start->size, 1);
  }
  return false;
}
