#include "store/mentions.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_MATCHES = 200 }; /* of one pattern, so that a data set does not slow each start */

/* A folder is listed once, since a network file system is slow to look up each word. */
typedef struct {
  const char *path;
  struct dirent **entries;
  int count;
} place;

typedef struct {
  place *places;
  size_t count;
  mention_visitor *visit;
  void *context;
} finder;

bool path_is_installed(const char *path) {
  static const char *const roots[] = {"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/share",
                                      "/bin",     "/sbin",     "/lib",     "/etc/",
                                      "/proc/",   "/sys/",     "/dev/",    "/run/"};
  for (size_t i = 0; i < COUNT_OF(roots); i++)
    if (strncmp(path, roots[i], strlen(roots[i])) == 0)
      return strncmp(path, "/dev/shm/", strlen("/dev/shm/")) != 0;
  return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/");
}

static int by_name(const struct dirent **a, const struct dirent **b) {
  return strcmp((*a)->d_name, (*b)->d_name);
}

static int against_name(const void *name, const void *entry) {
  return strcmp(name, (*(struct dirent *const *)entry)->d_name);
}

static void try_path(const finder *self, const char *path, bool may_be_folder) {
  struct stat found;
  if (stat(path, &found) == 0 &&
      (S_ISREG(found.st_mode) || (may_be_folder && S_ISDIR(found.st_mode))))
    self->visit(self->context, path);
}

static void try_name(const finder *self, const char *name, bool may_be_folder) {
  char *first = text_format("%.*s", (int)strcspn(name, "/"), name);
  for (const place *each = self->places; each < self->places + self->count; each++)
    if (each->count > 0 && strcmp(first, ".") != 0 && strcmp(name, "..") != 0 &&
        bsearch(first, each->entries, (size_t)each->count, sizeof(struct dirent *), against_name)) {
      char *path = path_join(each->path, name);
      try_path(self, path, may_be_folder);
      free(path);
    }
  free(first);
}

/* "a.b" is a/b.py, or within the package a. */
static void try_module(const finder *self, const char *word) {
  word += strspn(word, ".");
  char *name = text_format("%.*s", (int)strcspn(word, "."), word);
  try_name(self, name, true);
  text_append(&name, ".py");
  try_name(self, name, false);
  free(name);
}

/* What stands before a slash may be a variable, as in "$here/data.csv". */
static void try_word(const finder *self, char *word, bool is_quoted) {
  bool is_path = is_quoted || strchr(word, '/');
  for (char *last = strchr(word, '\0') - 1; last >= word && strchr("/.", *last); last--)
    *last = '\0';
  if (*word == '/' && !path_is_installed(word))
    try_path(self, word, false);
  for (const char *rest = word; rest; rest = strchr(rest, '/') ? strchr(rest, '/') + 1 : NULL)
    if (*rest && *rest != '/')
      try_name(self, rest, is_path);
}

static void try_matches(const finder *self, const char *pattern) {
  glob_t found = {0};
  if (glob(pattern, 0, NULL, &found) == 0)
    for (size_t i = 0; i < found.gl_pathc && i < MOST_MATCHES; i++)
      try_path(self, found.gl_pathv[i], false);
  globfree(&found);
}

static bool has_match(const place *folder, const char *pattern) {
  char *first = text_format("%.*s", (int)strcspn(pattern, "/"), pattern);
  bool has = false;
  for (int i = 0; !has && i < folder->count; i++)
    has = fnmatch(first, folder->entries[i]->d_name, FNM_PERIOD) == 0;
  free(first);
  return has;
}

/* As "$here/obs*.csv". Without an ending it is more likely a product. */
static void try_pattern(const finder *self, const char *word) {
  const char *ending = strrchr(word, '.');
  if (!ending || !isalpha((unsigned char)ending[1]) || strpbrk(ending, "*/"))
    return;
  if (*word == '/' && !path_is_installed(word))
    try_matches(self, word);
  for (const char *rest = word; rest; rest = strchr(rest, '/') ? strchr(rest, '/') + 1 : NULL)
    for (const place *each = self->places; each < self->places + self->count; each++)
      if (has_match(each, rest)) {
        char *pattern = path_join(each->path, rest);
        try_matches(self, pattern);
        free(pattern);
      }
}

/* "$DATA/a.csv", "${DATA}/a.csv" or "~/a.csv", of which `word` is what follows the first sign. */
static void try_expanded(const finder *self, char sign, char *word) {
  const char *name = sign == '~' ? "HOME" : strsep(&word, "/"), *value = getenv(name);
  if (!value || *value != '/')
    return;
  char *path = word ? path_join(value, word + strspn(word, "/")) : text_copy(value);
  if (strchr(path, '*'))
    try_pattern(self, path);
  else if (!path_is_installed(path))
    try_path(self, path, false);
  free(path);
}

/* As in `echo >> "$here/log"`. */
static bool is_written_to(const char *text, const char *word) {
  while (word > text && !isspace((unsigned char)word[-1]) && word[-1] != '>')
    word--;
  while (word > text && word[-1] == ' ')
    word--;
  return word > text + 1 && word[-1] == '>' && strchr(" >12&", word[-2]);
}

static bool is_in_path(char c) {
  return isalnum((unsigned char)c) || (unsigned char)c > SCHAR_MAX || (c && strchr("._-+/", c));
}

/* The words that a shell would expand, less their braces and quotes. */
static void visit_expansions(const finder *self, const char *line) {
  for (const char *at = line, *end; *at; at = end + (end == at)) {
    char word[PATH_MAX], sign = (char)(at > line ? at[-1] : ' ');
    bool is_variable = sign == '$' || (sign == '~' && *at == '/');
    size_t length = 0;
    for (end = at; *end && length + 1 < sizeof word; end++)
      if (is_in_path(*end) || *end == '*')
        word[length++] = *end;
      else if (!is_variable || !strchr("{}\"", *end))
        break;
    word[length] = '\0';
    if (!length || is_written_to(line, at))
      continue;
    if (strchr(word, '*'))
      try_pattern(self, word);
    if (is_variable)
      try_expanded(self, sign, word);
  }
}

static void visit_line(const finder *self, const char *line, bool is_python) {
  bool imports = strstr(line, "import");
  for (const char *at = line, *end; *at; at = end + (*end != '\0')) {
    for (end = at; is_in_path(*end);)
      end++;
    if (end == at || end - at >= PATH_MAX || is_written_to(line, at))
      continue;
    bool is_quoted = at > line && strchr("\"'", at[-1]);
    const char *closing = *end == ' ' && (is_quoted || memchr(at, '/', (size_t)(end - at)))
                              ? strpbrk(end, "\"'")
                              : NULL;
    char *word = text_format("%.*s", (int)(end - at), at);
    if (imports)
      try_module(self, word);
    /* In Python a bare word is a variable. */
    if (!is_python || is_quoted || strpbrk(word, "./"))
      try_word(self, word, is_quoted);
    free(word);
    if (closing) { /* a name with spaces */
      word = text_format("%.*s", (int)(closing - at), at);
      try_word(self, word, true);
      free(word);
    }
  }
}

void mentions_visit(const char *text, size_t size, bool is_python, const char *places,
                    mention_visitor *visit, void *context) {
  finder self = {.visit = visit, .context = context};
  char *folders = text_copy(places), *rest = folders;
  for (const char *folder; (folder = strsep(&rest, ":"));)
    if (*folder == '/' && !path_is_installed(folder)) {
      place *added = APPEND(self.places, self.count);
      *added = (place){folder};
      added->count = scandir(folder, &added->entries, NULL, by_name);
    }
  for (const char *at = text; at < text + size; at += strcspn(at, "\n") + 1) {
    char *line = text_format("%.*s", (int)strcspn(at, "\n"), at);
    visit_line(&self, line, is_python);
    visit_expansions(&self, line);
    free(line);
  }
  for (place *each = self.places; each < self.places + self.count; each++) {
    for (int i = 0; i < each->count; i++)
      free(each->entries[i]);
    free(each->entries);
  }
  free(self.places);
  free(folders);
}
