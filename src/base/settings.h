/* What a user wrote: a flat list of dotted keys, each with its value and where it came from. */
#ifndef BASE_SETTINGS_H
#define BASE_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
  VALUE_TABLE, /* marks a heading; its keys are settings of their own */
  VALUE_FLAG,
  VALUE_INTEGER,
  VALUE_REAL,
  VALUE_TEXT,
  VALUE_LIST
} value_type;

typedef struct setting_value {
  value_type type;
  int64_t integer; /* also a flag */
  double real;     /* also an integer */
  char *text;      /* also a table that is to be resolved inline, as TOML */
  struct setting_value *items;
  size_t count;
} setting_value;

typedef struct {
  char *key;
  char *origin; /* "job.toml:12", or "--set dsml.mu=5" */
  setting_value value;
  bool has_quoted_dot; /* whether the key's last dot is within a name, as in "soil.k" = 1 */
  bool replaces_table; /* whether an override put this value in a table's place */
  uint32_t hash;       /* of the key */
} setting;

typedef struct {
  setting *items; /* in the order written */
  size_t count;
} setting_list;

setting_value value_copy(const setting_value *self);
/* Extends *text with the value as TOML. Equal numbers give equal text. */
void value_append(char **text, const setting_value *self);
/* The same, keeping the type: a real always has a point or an exponent. */
void value_append_typed(char **text, const setting_value *self);
/* Whether it is written so, but for quotes and case. */
bool value_is(const setting_value *self, const char *text);
/* A number as a double. An integer that none equals gives its neighbour towards `inward`. */
double value_bound(const setting_value *self, double inward);
/* Extends *text with a dotted key as TOML, quoting the parts that need it. */
void key_append(char **text, const char *key, size_t length);
/* Blind to case. A job may have thousands of keys that begin alike, so searches compare this first.
 */
uint32_t key_hash(const char *key);
/* What follows "TABLE." in `key`, blind to case; NULL if the key is not within that table. */
const char *key_within(const char *key, const char *table);

void settings_destroy(setting_list *self);
/* Takes over `content`. */
void settings_add(setting_list *self, const char *key, const char *origin, setting_value content);
/* The same, replacing any setting of that key. */
void settings_override(setting_list *self, const char *key, const char *origin,
                       setting_value content);
/* Removes the settings within a table. */
void settings_clear_table(setting_list *self, const char *table);
/* The exact key if there is one, else one that differs in case, else NULL. Inner tables whose names
 * differ only in case, as [parameters.k] and [parameters.K] do, keep their keys apart. */
setting *settings_find(const setting_list *self, const char *key);

#endif
