#include "base/rfc4180/csv.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>

void csv_init(struct csv_parser *self, int options) {
  *self = (struct csv_parser){.separator = ',', .block = 128};
}

void csv_set_delim(struct csv_parser *self, unsigned char separator) {
  self->separator = (char)separator;
}

void csv_set_blk_size(struct csv_parser *self, size_t block) {
  self->block = block;
}

static void keep(struct csv_parser *self, char letter) {
  if (self->size == self->room)
    self->cell = reallocate(self->cell, self->room += self->block, 1);
  self->cell[self->size++] = letter;
}

static void end_cell(struct csv_parser *self, csv_on_cell *on_cell, void *context) {
  while (self->place == CSV_BARE && isblank((unsigned char)self->cell[self->size - 1]))
    self->size--;
  on_cell(self->cell, self->size, context);
  self->size = 0;
  self->place = CSV_BEFORE_CELL;
}

size_t csv_parse(struct csv_parser *self, const char *text, size_t size, csv_on_cell *on_cell,
                 csv_on_row *on_row, void *context) {
  for (size_t i = 0; i < size; i++) {
    char letter = text[i];
    if (self->place == CSV_QUOTED) {
      if (letter == '"')
        self->place = CSV_AT_QUOTE;
      else
        keep(self, letter);
    } else if (letter == '\r' || letter == '\n') {
      if (self->in_row || self->place != CSV_BEFORE_CELL)
        end_cell(self, on_cell, context);
      self->in_row = false;
      on_row(letter, context);
    } else if (letter == self->separator) {
      end_cell(self, on_cell, context);
      self->in_row = true;
    } else if (letter == '"') {
      if (self->place == CSV_AT_QUOTE)
        keep(self, letter);
      else if (self->place != CSV_BEFORE_CELL)
        return i;
      self->place = CSV_QUOTED;
    } else if (isblank((unsigned char)letter) && self->place != CSV_BARE) {
      if (self->place == CSV_AT_QUOTE)
        self->place = CSV_AFTER_QUOTE;
    } else if (self->place == CSV_BEFORE_CELL || self->place == CSV_BARE) {
      keep(self, letter);
      self->place = CSV_BARE;
    } else {
      return i;
    }
  }
  return size;
}

int csv_fini(struct csv_parser *self, csv_on_cell *on_cell, csv_on_row *on_row, void *context) {
  if (self->place == CSV_QUOTED)
    return -1;
  if (self->in_row || self->place != CSV_BEFORE_CELL)
    csv_parse(self, "\n", 1, on_cell, on_row, context);
  return 0;
}

void csv_free(struct csv_parser *self) {
  free(self->cell);
}

void csv_write(char *quoted, size_t room, const char *cell, size_t size) {
  size_t used = 0;
  for (size_t i = 0; i < size + 2; i++) {
    bool inside = i > 0 && i <= size;
    if (used < room && (!inside || cell[i - 1] == '"'))
      quoted[used++] = '"';
    if (used < room && inside)
      quoted[used++] = cell[i - 1];
  }
}
