/* Options are declared where they are read. That one declaration gives the check, the help and the
 * resolved job. A bad value is remembered and the reader returns something harmless, so a caller
 * reads all its options and then asks options_check once. Keys and choices are blind to case. */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include "base/error.h"
#include "base/settings.h"

typedef struct {
  char *key, *help, *accepts;
  char *resolved; /* as TOML; NULL if the key has no value */
  char *file;     /* absolute, if the key names a file */
  bool given;
  uint32_t hash; /* of the key */
} declaration;

typedef struct {
  const setting_list *given;
  const setting_list *began_with; /* the resolved job of the run that is resumed, or NULL */
  const char *source;             /* the job file's name, for messages */
  const char *folder;             /* what paths are relative to */
  bool *used;                     /* per setting */
  declaration *declared;
  size_t count;
  void **owned;
  size_t owned_count;
  char *warnings; /* a line each, or NULL */
  bool failed, missing;
  error first_error;
} options;

/* Borrows its arguments. What the readers return lives until options_destroy. */
void options_create(options *self, const setting_list *given, const char *source,
                    const char *folder);
void options_destroy(options *self);

/* Whether the user wrote this key or table. */
bool options_has(const options *self, const char *key);
/* The names directly within a table, in the order written. */
const char *const *options_children(options *self, const char *table, size_t *count);
/* printf into a string that lives as long as the options. */
const char *options_key(options *self, const char *format, ...) PRINTF_LIKE(2);

/* A fallback of NAN leaves the key without a value, and returns NAN, unless it is given. */
double options_real(options *self, const char *key, double fallback, double min, double max,
                    const char *help);
/* 1e6 serves as a count. A fallback out of range leaves the key without a value. */
int64_t options_integer(options *self, const char *key, int64_t fallback, int64_t min, int64_t max,
                        const char *help);
bool options_flag(options *self, const char *key, bool fallback, const char *help);
/* A fallback of NULL leaves the key without a value, and returns NULL, unless it is given. */
const char *options_text(options *self, const char *key, const char *fallback, const char *help);
/* The same for an existing file or folder, returned absolute. "" stays "". */
const char *options_path(options *self, const char *key, const char *fallback, const char *help);
/* The index among `choices`, written "a|b|c". */
int options_choice(options *self, const char *key, const char *choices, int fallback,
                   const char *help);
/* In seconds; INFINITY if there is neither a value nor a fallback. */
double options_duration(options *self, const char *key, const char *fallback, const char *help);
/* Lists; a single value is a list of one. Reals may be infinite. Without a value, *count is 0. */
const double *options_reals(options *self, const char *key, size_t *count, const char *help);
const char *const *options_texts(options *self, const char *key, size_t *count, const char *help);
/* Any value, for the caller to check; NULL if it is not given. It is resolved with its type. */
const setting_value *options_value(options *self, const char *key, const char *help);
/* Puts another value in the resolved job for a declared key; NULL leaves the key out. */
void options_resolve(options *self, const char *key, const setting_value *value);

/* Records an error if the key is not given. */
void options_require(options *self, const char *key);
/* Records "FILE:LINE: KEY MESSAGE" for a value that a reader could not know to be bad. */
void options_reject(options *self, const char *key, const char *format, ...) PRINTF_LIKE(3);
/* Records, once, something that leaves the result in doubt. It stays with the run. */
void options_warn(options *self, const char *format, ...) PRINTF_LIKE(2);
/* Warns, if the key is given, that it "has no effect" and then `why`. */
void options_warn_unused(options *self, const char *key, const char *why);
/* Reports the first bad value. */
bool options_check(const options *self, error *err);
/* The same, once all keys of `table` are declared (NULL: all keys), and also reports unknown ones,
 * with the nearest that is known. */
bool options_finish(options *self, const char *table, error *err);

/* Every declared key that has a value, as TOML. The caller frees it. */
char *options_resolved(const options *self, bool (*wanted)(const char *key));
/* Two lines for each declared key: its value, then its help and what it accepts. Keys are given
 * within `table`, unless that is NULL. The caller frees it. */
char *options_described(const options *self, const char *table);

#endif
