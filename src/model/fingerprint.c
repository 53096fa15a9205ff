#include "model/fingerprint.h"

#include "base/bytes.h"
#include "base/files.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK = 1 << 16, MOST_BLOCKS = 256, MOST_FILES = 2000, BLOCKS_IN_A_FOLDER = 4 };

void fingerprint_add(char **text, fingerprint_kind kind, const char *subject, const char *value) {
  text_append(text, "%c%.*s\t%.*s\n", kind, (int)strcspn(subject, "\t\n"), subject,
              (int)strcspn(value, "\t\n"), value);
}

void fingerprint_list(char **text, fingerprint_role role, const char *path) {
  char *line = text_copy(path);
  for (char *blank = line; (blank = strpbrk(blank, "\t\n"));)
    *blank = ' ';
  for (char *dot; (dot = strstr(line, "/./"));)
    memmove(dot, dot + 2, strlen(dot + 2) + 1);
  text_append(text, "%c%s\n", role, line);
  free(line);
}

static char *heard;

void fingerprint_hear(const char *lines) {
  text_append(&heard, "%s", lines);
}

const char *fingerprint_heard(void) {
  return heard ? heard : "";
}

static uint64_t file_digest(const char *path, off_t size, off_t most_blocks) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  char *block = allocate(BLOCK, 1);
  uint64_t digest = (uint64_t)size;
  off_t spacing = size > BLOCK * most_blocks ? (size - BLOCK) / (most_blocks - 1) : BLOCK;
  ssize_t got;
  for (off_t at = 0; (got = pread(file, block, BLOCK, at)) > 0 && at < size; at += spacing)
    digest = bytes_digest(digest, block, (size_t)got);
  if (file >= 0)
    close(file);
  free(block);
  return digest;
}

/* Editors and Python leave files of their own. */
static int counts(const struct dirent *entry) {
  return entry->d_name[0] != '.' && strcmp(entry->d_name, "__pycache__") != 0;
}

static uint64_t tree_digest(const char *path, off_t most_blocks, int *files_left) {
  struct stat found;
  struct dirent **entries;
  if (--*files_left < 0 || stat(path, &found) != 0)
    return 0;
  if (S_ISREG(found.st_mode))
    return file_digest(path, found.st_size, most_blocks);
  uint64_t digest = 1;
  int count = S_ISDIR(found.st_mode) ? scandir(path, &entries, counts, alphasort) : -1;
  for (int i = 0; i < count; i++) {
    char *inner = path_join(path, entries[i]->d_name);
    digest = key_child(bytes_digest(digest, entries[i]->d_name, strlen(entries[i]->d_name)),
                       tree_digest(inner, BLOCKS_IN_A_FOLDER, files_left));
    free(inner);
    free(entries[i]);
  }
  if (count >= 0)
    free(entries);
  return digest;
}

static short_text digest_text(uint64_t digest) {
  short_text result;
  snprintf(result.text, sizeof result.text, "checksum %08" PRIx32,
           (uint32_t)(digest >> 32 ^ digest));
  return result;
}

static short_text contents_of(const char *path) {
  return digest_text(tree_digest(path, MOST_BLOCKS, &(int){MOST_FILES}));
}

void fingerprint_add_file_as(char **text, fingerprint_kind kind, const char *subject,
                             const char *path) {
  fingerprint_add(text, kind, subject, contents_of(path).text);
}

void fingerprint_add_file(char **text, fingerprint_kind kind, const char *path) {
  fingerprint_add_file_as(text, kind, path, path);
}

static short_text instruction_set(void) {
  short_text result;
#ifdef __x86_64__
  snprintf(result.text, sizeof result.text, "x86-64%s%s%s%s",
           __builtin_cpu_supports("avx") ? " AVX" : "",
           __builtin_cpu_supports("avx2") ? " AVX2" : "",
           __builtin_cpu_supports("fma") ? " FMA" : "",
           __builtin_cpu_supports("avx512f") ? " AVX-512" : "");
#else
  snprintf(result.text, sizeof result.text, "capabilities %lx %lx", getauxval(AT_HWCAP),
           getauxval(AT_HWCAP2));
#endif
  return result;
}

/* Versions, and the kernels that one picks for a CPU, differ in a last bit now and then. */
static uint64_t maths_digest(void) {
  uint64_t digest = 0;
  pcg32 stream = pcg_from_key(0);
  for (int i = 0; i < 20000; i++) {
    double x = 10 * pcg_uniform(&stream);
    const double values[] = {exp(x), log(x), sin(x), cos(x), pow(x, 1.7), tanh(x)};
    digest = bytes_digest(digest, values, sizeof values);
  }
  return digest;
}

/* These choose a library's kernels or threads, and mpirun does not pass them to other hosts. */
static void add_variables(char **text) {
  static const char *const names[] = {
      "OPENBLAS_CORETYPE",       "OPENBLAS_NUM_THREADS", "MKL_CBWR",
      "MKL_ENABLE_INSTRUCTIONS", "MKL_NUM_THREADS",      "NPY_DISABLE_CPU_FEATURES",
      "BLIS_ARCH_TYPE",          "ATEN_CPU_CAPABILITY",  "OMP_NUM_THREADS"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    const char *value = getenv(names[i]);
    fingerprint_add(text, OF_PLATFORM, names[i], value ? value : "not set");
  }
}

void fingerprint_add_platform(char **text) {
  static char *platform;
  if (!platform) {
    /* A few samples will do, since the linker puts a digest of the whole into the first. */
    uint64_t build = tree_digest("/proc/self/exe", BLOCKS_IN_A_FOLDER, &(int){1});
    fingerprint_add(&platform, OF_PLATFORM, "dsml-train", digest_text(build).text);
    fingerprint_add(&platform, OF_PLATFORM, "the CPU", instruction_set().text);
    fingerprint_add(&platform, OF_PLATFORM, "the maths library", digest_text(maths_digest()).text);
    add_variables(&platform);
  }
  text_append(text, "%s", platform);
}

/* The value on the line that begins with `start`, for the caller to free; NULL if there is none. */
static char *value_in(const char *text, const char *start) {
  size_t length = strlen(start);
  for (const char *line = text; *line;
       line += strcspn(line, "\n") + (line[strcspn(line, "\n")] != 0))
    if (strncmp(line, start, length) == 0 && line[length] == '\t')
      return text_format("%.*s", (int)strcspn(line + length + 1, "\n"), line + length + 1);
  return NULL;
}

static bool judge(const char *start, const char *own, const char *other, const char *home,
                  char **doubts, error *err) {
  const char *subject = start + 1;
  /* Such as a log that the model is given to write to. */
  if (*start == OF_DATA && strcmp(contents_of(subject).text, own) != 0)
    text_append(doubts, "%s changed while the ranks were reading it\n", subject);
  else if (*start == OF_PLATFORM)
    text_append(
        doubts,
        "%s differs from that on %s (%s against %s), so the bits may depend on where work runs\n",
        subject, home, other, own);
  else
    return FAIL(err, STATUS_USAGE,
                "%s differs from that on %s (%s against %s), so this is another model; give every "
                "host the same files",
                subject, home, other, own);
  return true;
}

bool fingerprint_compare(const char *ours, const char *theirs, const char *home, char **doubts,
                         error *err) {
  if (strcmp(ours, theirs) == 0)
    return true;
  char *lines = text_copy(theirs), *rest = lines;
  bool ok = true;
  for (char *other; ok && (other = strsep(&rest, "\n"));) {
    const char *start = strsep(&other, "\t");
    char *own = other ? value_in(ours, start) : NULL;
    ok = !own || strcmp(own, other) == 0 || judge(start, own, other, home, doubts, err);
    free(own);
  }
  free(lines);
  return ok;
}
