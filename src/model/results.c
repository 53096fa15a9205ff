#include "model/results.h"

enum { DREW = 1, TIMED = 2, KEPT = 4, RESIDUALS = 8 };

typedef struct {
  uint64_t rows, columns, candidate_bytes, output_count, names_size, flags;
  double seconds;
} heading;

static void copy_cells(char *to, size_t to_stride, const char *from, size_t from_stride,
                       size_t size, const cell_details *shape) {
  size_t at_once = to_stride == shape->rows && from_stride == shape->rows ? shape->columns : 1;
  for (size_t column = 0; column < shape->columns; column += at_once)
    memcpy(to + column * to_stride * size, from + column * from_stride * size,
           at_once * shape->rows * size);
}

static void write_cells(byte_writer *to, const void *cells, size_t size, size_t stride,
                        const cell_details *shape) {
  char *room = bytes_extend(to, shape->rows * shape->columns * size);
  copy_cells(room, shape->rows, cells, stride, size, shape);
}

void results_write(byte_writer *to, const trial *part, size_t state_bytes,
                   const cell_details *details, double seconds) {
  heading head = {details->rows,
                  details->columns,
                  part->candidates ? state_bytes : 0,
                  details->output_count,
                  details->names_size,
                  (details->drew ? DREW : 0) | (details->seconds ? TIMED : 0) |
                      (details->kept ? KEPT : 0) | (details->residual_count ? RESIDUALS : 0),
                  seconds};
  bytes_append(to, &head, sizeof head);
  write_cells(to, part->sums, sizeof(double), part->sums_stride, details);
  if (details->seconds) {
    write_cells(to, details->seconds, sizeof(double), details->stride, details);
    write_cells(to, details->fates, sizeof(int32_t), details->stride, details);
  }
  for (size_t i = 0; i < details->output_count; i++)
    write_cells(to, details->outputs + i * details->stride * details->columns, sizeof(double),
                details->stride, details);
  bytes_append(to, details->names, details->names_size);
  if (part->candidates)
    bytes_append(to, part->candidates, details->rows * state_bytes);
  if (!details->residual_count)
    return;
  bytes_append(to, &(uint64_t){details->residual_count}, sizeof(uint64_t));
  write_cells(to, details->residuals, details->residual_count * sizeof(double), details->stride,
              details);
}

static bool has_all_names(const cell_details *details) {
  output_name last = {0};
  while (details_next(details, &last))
    continue;
  return last.first + last.length == details->output_count;
}

bool results_read(byte_reader *from, results *found) {
  const heading *head = bytes_take(from, 1, sizeof *head);
  if (!head || head->rows > INT32_MAX || head->columns > INT32_MAX)
    return false;
  size_t cells = head->rows * head->columns;
  *found = (results){head->seconds,
                     bytes_take(from, cells, sizeof(double)),
                     NULL,
                     head->candidate_bytes,
                     {head->rows, head->columns, head->rows, head->flags & DREW, head->flags & KEPT,
                      .output_count = head->output_count, .names_size = head->names_size}};
  cell_details *details = &found->details;
  if (head->flags & TIMED) {
    details->seconds = bytes_take(from, cells, sizeof(double));
    details->fates = bytes_take(from, cells, sizeof(int32_t));
  }
  details->outputs = bytes_take(from, head->output_count, cells * sizeof(double));
  details->names = bytes_take(from, head->names_size, 1);
  found->candidates = bytes_take(from, head->rows, head->candidate_bytes);
  const uint64_t *count = head->flags & RESIDUALS ? bytes_take(from, 1, sizeof *count) : NULL;
  details->residual_count = count ? *count : 0;
  if (count)
    details->residuals = bytes_take(from, *count, cells * sizeof(double));
  return from->next && has_all_names(details);
}

bool results_fill(const results *self, const trial *part, size_t state_bytes) {
  size_t rows = self->details.rows;
  if (rows > part->rows || self->details.columns != part->columns ||
      self->candidate_bytes != (part->candidates ? state_bytes : 0))
    return false;
  copy_cells((char *)part->sums, part->sums_stride, (const char *)self->sums, rows, sizeof(double),
             &self->details);
  if (part->candidates)
    memcpy(part->candidates, self->candidates, rows * state_bytes);
  return true;
}
