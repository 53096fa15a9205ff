/* IDX, the format of MNIST, gzipped or not: two zero bytes, a type, a number of axes, each axis's
 * length in 32 bits, then the values. Everything is big-endian. */
#include "base/memory.h"
#include "dataset.h"

#include <errno.h>
#include <float.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

enum { IDX_U8 = 0x08, IDX_I8, IDX_I16 = 0x0b, IDX_I32, IDX_F32, IDX_F64 };
enum { BEST_DEFLATE_RATIO = 1032 };

typedef struct {
  const char *path;
  gzFile file;
  int type;
  size_t value_size, rows, width;
} idx_file;

/* 0 if these are not the first bytes of an IDX file. */
static size_t value_size(const uint8_t magic[4]) {
  static const uint8_t sizes[256] = {
      [IDX_U8] = 1, [IDX_I8] = 1, [IDX_I16] = 2, [IDX_I32] = 4, [IDX_F32] = 4, [IDX_F64] = 8};
  return magic[0] || magic[1] || !magic[3] ? 0 : sizes[magic[2]];
}

bool idx_recognise(const char *path) {
  gzFile file = gzopen(path, "rb");
  uint8_t magic[4];
  bool found = file && gzfread(magic, sizeof magic, 1, file) && value_size(magic);
  gzclose(file);
  return found;
}

static bool is_sound(const idx_file *self, error *err) {
  int code;
  const char *message = gzerror(self->file, &code); /* begins with the path */
  return code == Z_OK || FAIL(err, STATUS_USAGE, "%s; the file is damaged or cut short", message);
}

static bool read_bytes(const idx_file *self, void *bytes, size_t count, error *err) {
  return gzfread(bytes, 1, count, self->file) == count ||
         (is_sound(self, err) && FAIL(err, STATUS_USAGE, "%s is cut short", self->path));
}

static uint64_t big_endian(const uint8_t *bytes, size_t count) {
  uint64_t bits = 0;
  for (size_t i = 0; i < count; i++)
    bits = bits << 8 | bytes[i];
  return bits;
}

static bool read_shape(idx_file *self, int axes, error *err) {
  self->width = 1;
  for (int axis = 0; axis < axes; axis++) {
    uint8_t bytes[4];
    if (!read_bytes(self, bytes, sizeof bytes, err))
      return false;
    size_t length = big_endian(bytes, sizeof bytes);
    if (!length)
      return FAIL(err, STATUS_USAGE, "%s is empty: its axis %d has length 0", self->path, axis + 1);
    if (!axis)
      self->rows = length;
    else if ((self->width *= length) > MOST_FEATURES)
      return FAIL(err, STATUS_USAGE, "%s: an example has over %d values", self->path,
                  MOST_FEATURES);
  }
  return true;
}

static bool open_idx(idx_file *self, const char *path, error *err) {
  struct stat about;
  self->path = path;
  if (stat(path, &about) != 0 || !(self->file = gzopen(path, "rb")))
    return FAIL(err, STATUS_USAGE, "cannot read %s: %s", path, strerror(errno));
  gzbuffer(self->file, 1 << 17);
  uint8_t magic[4];
  if (!gzfread(magic, sizeof magic, 1, self->file) || !(self->value_size = value_size(magic)))
    return is_sound(self, err) &&
           FAIL(err, STATUS_USAGE, "%s is not an IDX file; for CSV, leave out system.labels", path);
  self->type = magic[2];
  if (!read_shape(self, magic[3], err))
    return false;
  /* Before any memory is taken on the header's word. */
  double room = (double)about.st_size * (gzdirect(self->file) ? 1 : BEST_DEFLATE_RATIO);
  return (double)self->rows * (double)self->width * (double)self->value_size <= room ||
         FAIL(err, STATUS_USAGE, "%s is cut short: its header promises %zu examples of %zu values",
              path, self->rows, self->width);
}

static double decode(const idx_file *self, const uint8_t *bytes) {
  union {
    uint64_t bits;
    double value;
  } wide = {big_endian(bytes, self->value_size)};
  union {
    uint32_t bits;
    float value;
  } narrow = {(uint32_t)wide.bits};
  if (self->type >= IDX_F32)
    return self->type == IDX_F32 ? narrow.value : wide.value;
  bool is_negative = self->type != IDX_U8 && bytes[0] & 0x80;
  return (double)wide.bits - (is_negative ? ldexp(1, 8 * (int)self->value_size) : 0);
}

/* Into `floats` or `doubles`, whichever is not NULL. */
static bool read_numbers(const idx_file *self, size_t count, float *floats, double *doubles,
                         error *err) {
  enum { CHUNK = 1024 };
  uint8_t bytes[CHUNK * sizeof(double)];
  for (size_t i = 0; i < count; i++) {
    if (i % CHUNK == 0 &&
        !read_bytes(self, bytes, smaller(CHUNK, count - i) * self->value_size, err))
      return false;
    double value = decode(self, bytes + i % CHUNK * self->value_size);
    if (!(fabs(value) <= FLT_MAX))
      return FAIL(err, STATUS_USAGE, "%s: example %zu holds %g, which is no finite 32-bit number",
                  self->path, i / self->width + 1, value);
    if (floats)
      floats[i] = (float)value;
    else
      doubles[i] = value;
  }
  return true;
}

static bool read_features(const idx_file *self, examples *set, dsml_setup *host, error *err) {
  size_t count = set->rows * set->width;
  if (self->type == IDX_U8)
    return (set->bytes = take_memory(host, count, 1, err)) &&
           read_bytes(self, set->bytes, count, err);
  return (set->values = take_memory(host, count, sizeof(float), err)) &&
         read_numbers(self, count, set->values, NULL, err);
}

/* Reading past the last value also makes zlib compare its checksum. */
static bool is_at_end(const idx_file *self, error *err) {
  return gzgetc(self->file) < 0
             ? is_sound(self, err)
             : FAIL(err, STATUS_USAGE, "%s is longer than its header says", self->path);
}

static bool read_open_pair(const idx_file *data, const idx_file *labels, size_t max_rows,
                           examples *set, dsml_setup *host, error *err) {
  if (labels->width != 1)
    return FAIL(err, STATUS_USAGE, "%s has %zu values for each example, so it is no file of labels",
                labels->path, labels->width);
  if (labels->rows != data->rows)
    return FAIL(err, STATUS_USAGE, "%s has %zu labels, and %s has %zu examples", labels->path,
                labels->rows, data->path, data->rows);
  *set = (examples){.rows = smaller(data->rows, max_rows), .width = data->width};
  return read_features(data, set, host, err) &&
         (set->targets = take_memory(host, set->rows, sizeof(double), err)) &&
         read_numbers(labels, set->rows, NULL, set->targets, err) &&
         (set->rows < data->rows || (is_at_end(data, err) && is_at_end(labels, err)));
}

static bool read_pair(const char *data_path, const char *labels_path, size_t max_rows,
                      examples *set, dsml_setup *host, error *err) {
  idx_file data = {0}, labels = {0};
  bool ok = open_idx(&data, data_path, err) && open_idx(&labels, labels_path, err) &&
            read_open_pair(&data, &labels, max_rows, set, host, err);
  gzclose(data.file);
  gzclose(labels.file);
  return ok;
}

bool dataset_read_idx(dataset *self, const dataset_request *request, dsml_setup *host, error *err) {
  if (!read_pair(request->data, request->labels, request->max_rows, &self->known, host, err))
    return false;
  if (!*request->test_data)
    return true;
  return read_pair(request->test_data, request->test_labels, SIZE_MAX, &self->test, host, err) &&
         (self->test.width == self->known.width ||
          FAIL(err, STATUS_USAGE, "%s has %zu values for each example, and %s has %zu",
               request->test_data, self->test.width, request->data, self->known.width));
}
