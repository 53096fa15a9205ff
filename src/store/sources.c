#include "store/sources.h"

#include "base/text.h"
#include "format/folder.h"
#include "model/fingerprint.h"
#include "store/mentions.h"

#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

/* These keep a start quick beside a large data set. Past the bytes, a file is known by its size and
 * time. */
enum { MOST_SOURCES = 3000, MOST_ENTRIES = 20000, MOST_BYTES_READ = 32000000 };
enum { MOST_SEARCHED = 200, SEARCHED_BYTES = 256000, MOST_NAMED = 5 };

#define FILE_NAME "sources.txt"
#define UNKNOWN 0 /* a digest that no file has */

static int64_t nanoseconds(struct timespec time) {
  return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static source_file *find(const sources *self, const char *path) {
  for (size_t i = 0; i < self->count; i++)
    if (strcmp(self->items[i].path, path) == 0)
      return &self->items[i];
  return NULL;
}

/* What follows `folder` and a slash in `path`, or NULL. */
static const char *within(const char *path, const char *folder) {
  size_t length = strlen(folder);
  return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

/* So that a project can move. */
static const char *short_name(const sources *self, const char *path) {
  const char *name = within(path, self->job->options.folder);
  return name ? name : path;
}

static bool is_left_out(const sources *self, const FTSENT *entry) {
  const source_file *known = find(self, entry->fts_path);
  return (known && known->role == FILE_WRITTEN) || !strcmp(entry->fts_name, "__pycache__") ||
         !strcmp(entry->fts_name, ".git") || !strcmp(entry->fts_path, self->job->output) ||
         (entry->fts_info == FTS_D && folder_has(entry->fts_path, CHECKPOINT_FILE));
}

static int by_name(const FTSENT **a, const FTSENT **b) {
  return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Of a file or a folder, of which it reads no more than `bytes`. */
static uint64_t digest_of(const sources *self, const char *path, off_t bytes) {
  uint64_t digest = 1;
  FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
  FTSENT *entry;
  for (int seen = 0; walk && seen < MOST_ENTRIES && (entry = fts_read(walk)); seen++) {
    if (entry->fts_level && is_left_out(self, entry)) {
      fts_set(walk, entry, FTS_SKIP);
    } else if (entry->fts_info == FTS_F) {
      const struct stat *found = entry->fts_statp;
      bool reads = found->st_size < bytes;
      bytes -= reads ? found->st_size : 0;
      const int64_t marks[] = {found->st_size, reads ? file_checksum(entry->fts_path)
                                                     : nanoseconds(found->st_mtim)};
      digest = bytes_digest(digest, entry->fts_name, entry->fts_level ? entry->fts_namelen : 0);
      digest = bytes_digest(digest, marks, sizeof marks);
    }
  }
  if (walk)
    fts_close(walk);
  return digest;
}

/* Of an installed package only one file is listed, whose time shows when it was installed again. */
static uint64_t contents_of(const sources *self, const char *path) {
  return digest_of(self, path, strstr(path, "-packages/") ? 0 : MOST_BYTES_READ);
}

/* Returns it if it is new. */
static source_file *add(sources *self, char role, const char *path) {
  source_file *known = find(self, path);
  if (known && known->role != role && known->role != FILE_WRITTEN &&
      (role == FILE_WRITTEN || known->role == FILE_NAMED)) {
    known->role = role;
    self->unsaved = true;
  }
  if (known || self->count >= MOST_SOURCES || within(path, self->job->output) || strchr(path, '\n'))
    return NULL;
  source_file found = {role, text_copy(path)};
  if (role != FILE_WRITTEN) {
    found.stamp = digest_of(self, path, 0);
    found.digest = contents_of(self, path);
  }
  self->unsaved = true;
  *APPEND(self->items, self->count) = found;
  return &self->items[self->count - 1];
}

/* A folder that holds the job or its runs is no input. */
static void add_named(sources *self, char role, const char *path) {
  char *real = path_absolute(path);
  if (!within(self->job->output, real) && strcmp(self->job->output, real) != 0 &&
      !within(self->job->options.folder, real) && strcmp(self->job->options.folder, real) != 0 &&
      !folder_has(real, CHECKPOINT_FILE) && !find(self, path))
    add(self, role, path);
  free(real);
}

/* Nor is what the first work has made. */
static void add_mention(void *context, const char *path) {
  sources *self = context;
  add_named(self, self->has_scored ? FILE_WRITTEN : FILE_NAMED, path);
}

/* By a script that has run already, so what has changed in this start is its own doing. */
static void add_late_mention(void *context, const char *path) {
  sources *self = context;
  struct stat found;
  bool is_old = stat(path, &found) == 0 && nanoseconds(found.st_ctim) <= self->began;
  add_named(self, is_old ? FILE_READ_LATER : FILE_WRITTEN, path);
}

static bool has_ending(const char *path, const char *endings) {
  char *ending = text_format("%s ", strrchr(path, '.') ? strrchr(path, '.') : "none");
  bool has = strstr(endings, ending);
  free(ending);
  return has;
}

/* `path` is NULL for the command's own words. */
static void search(sources *self, const char *path, mention_visitor *visit) {
  struct stat found;
  if (path && (path_is_installed(path) || stat(path, &found) != 0 || !S_ISREG(found.st_mode)))
    return;
  FILE *file = path ? fopen(path, "rbe") : NULL;
  char *text = path ? allocate(SEARCHED_BYTES + 1, 1) : text_copy(self->words);
  size_t size = file ? fread(text, 1, SEARCHED_BYTES, file) : strlen(text);
  char *places = path ? path_folder(path) : text_copy("");
  bool is_python = path && has_ending(path, ".py ");
  const char *programs = getenv("PATH"), *modules = getenv("PYTHONPATH");
  bool runs_programs = !path || strncmp(text, "#!", 2) == 0 || has_ending(path, ".sh ");
  text_append(&places, ":%s:%s:%s", self->job->options.folder,
              runs_programs && programs ? programs : "",
              is_python && modules && *self->words ? modules : "");
  /* The words of a compiled program that is not the user's would lead far afield. */
  if (size && (strlen(text) == size || (path && within(path, self->job->options.folder))))
    mentions_visit(text, size, is_python, places, visit, self);
  if (file)
    fclose(file);
  free(places);
  free(text);
}

static void search_all(sources *self) {
  search(self, NULL, add_mention);
  for (size_t i = 0, searched = 0; i < self->count && searched < MOST_SEARCHED; i++)
    if (self->items[i].role != FILE_WRITTEN && self->items[i].role != FILE_READ_LATER) {
      searched += !path_is_installed(self->items[i].path);
      search(self, self->items[i].path, add_mention);
    }
}

/* A file that is first heard of after it was used may have changed since. */
static void take_lines(sources *self, const char *text, bool is_late) {
  char *lines = text_copy(text), *rest = lines;
  for (const char *line; (line = strsep(&rest, "\n"));) {
    if (*line == FILE_WORDS && !is_late)
      text_append(&self->words, "%s\n", line + 1);
    if (!*line || line[1] != '/' || *line == FILE_WORDS || strchr(line, '\t'))
      continue;
    source_file *added = add(self, *line, line + 1);
    struct stat found;
    if (added && is_late && stat(added->path, &found) == 0 &&
        nanoseconds(found.st_ctim) > self->began)
      added->digest = UNKNOWN;
  }
  free(lines);
}

static void name_changed(const sources *self, const char *path, char **names, int *count) {
  if (++*count <= MOST_NAMED + 1)
    text_append(names, "%s%s", *names ? ", " : "",
                *count > MOST_NAMED ? "and more" : short_name(self, path));
}

/* What the model writes is taken over at once, since a folder's digest leaves that out. */
static sources read_stored(sources *self, const char *folder) {
  sources stored = {0};
  char *path = path_join(folder, FILE_NAME), *end;
  size_t size;
  error unread;
  char *text = file_read(path, PTRDIFF_MAX, &size, &unread), *rest = text;
  const char *line = strsep(&rest, " ");
  self->is_stored = rest && strcmp(line, "edition") == 0;
  self->edition = self->is_stored ? strtoll(rest, &rest, 10) : 0;
  while (self->is_stored && (line = strsep(&rest, "\n"))) {
    uint64_t digest = *line ? strtoull(line + 1, &end, 16) : 0;
    if (*line && *end == ' ')
      *APPEND(stored.items, stored.count) =
          (source_file){*line, path_join(self->job->options.folder, end + 1), digest};
  }
  for (size_t i = 0; i < stored.count; i++)
    if (stored.items[i].role == FILE_WRITTEN)
      add(self, FILE_WRITTEN, stored.items[i].path);
  free(text);
  free(path);
  return stored;
}

char *sources_open(sources *self, const job *task, const char *folder, const char *fingerprint) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  *self = (sources){task, .words = text_copy(""), .began = nanoseconds(now)};
  sources stored = folder ? read_stored(self, folder) : (sources){0};
  take_lines(self, fingerprint, false);
  search_all(self);
  for (const source_file *then = stored.items; then < stored.items + stored.count; then++)
    if (!find(self, then->path))
      add(self, then->role, then->path);
  char *names = NULL;
  int count = 0;
  for (size_t i = 0; self->is_stored && i < self->count; i++) {
    const source_file *own = &self->items[i], *then = find(&stored, own->path);
    if (own->role != FILE_WRITTEN &&
        (then ? then->digest != own->digest : own->role != FILE_READ_LATER))
      name_changed(self, own->path, &names, &count);
  }
  self->unsaved = (self->count || task->system->bridge) && *fingerprint &&
                  (!self->is_stored || stored.count != self->count);
  sources_close(&stored);
  return names;
}

void sources_close(sources *self) {
  for (size_t i = 0; i < self->count; i++)
    free(self->items[i].path);
  free(self->items);
  free(self->words);
}

/* The user may edit these at any time, and a model hardly ever writes one. */
static bool is_code(const char *path) {
  struct stat found;
  return has_ending(path, ".py .sh .awk .pl .R .jl .m .lua .js .c .h .cpp .f .f90 ") ||
         (stat(path, &found) == 0 && S_ISREG(found.st_mode) && found.st_mode & S_IXUSR);
}

static void search_late_scripts(sources *self) {
  for (size_t i = 0, searched = 0; i < self->count && searched < MOST_SEARCHED; i++) {
    source_file *own = &self->items[i];
    if (own->role != FILE_READ_LATER || own->is_searched)
      continue;
    own->is_searched = true;
    if (is_code(own->path)) {
      searched++;
      search(self, own->path, add_late_mention);
    }
  }
}

/* A file that is only named, and that the first work has changed or made, is a log or a cache. */
void sources_note(sources *self, const char *lines) {
  if (lines)
    take_lines(self, lines, true);
  bool is_first = !self->has_scored;
  self->has_scored = true;
  if (lines || is_first)
    search_late_scripts(self);
  if (!is_first || !self->count)
    return;
  for (size_t i = 0; i < self->count; i++) {
    const source_file *own = &self->items[i];
    if (own->role == FILE_NAMED && !is_code(own->path) &&
        digest_of(self, own->path, 0) != own->stamp)
      add(self, FILE_WRITTEN, own->path);
  }
  search_all(self);
}

char *sources_changed(const sources *self) {
  char *names = NULL;
  int count = 0;
  for (size_t i = 0; i < self->count; i++) {
    const source_file *own = &self->items[i];
    if (own->role != FILE_WRITTEN && digest_of(self, own->path, 0) != own->stamp &&
        contents_of(self, own->path) != own->digest)
      name_changed(self, own->path, &names, &count);
  }
  return names;
}

bool sources_save(sources *self, const char *folder, error *err) {
  char *text = text_format("edition %" PRId64 "\n", self->edition),
       *path = path_join(folder, FILE_NAME);
  for (size_t i = 0; i < self->count; i++)
    text_append(&text, "%c %016" PRIx64 " %s\n", self->items[i].role, self->items[i].digest,
                short_name(self, self->items[i].path));
  self->unsaved = !file_replace(path, text, err);
  free(text);
  free(path);
  return !self->unsaved;
}
