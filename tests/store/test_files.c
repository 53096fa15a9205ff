/* The checkpoint, the journal and the best folder, each by itself. */
#include "base/text.h"
#include "format/folder.h"
#include "store/best_folder.h"
#include "store/checkpoint.h"
#include "store/journal.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>

static error err;

static char *new_folder(void) {
  char *folder = text_copy("/tmp/dsml-test-XXXXXX");
  ck_assert(mkdtemp(folder));
  return folder;
}

static void remove_folder(char *folder) {
  tree_remove(folder);
  free(folder);
}

static void cut_to(const char *folder, const char *file, off_t size) {
  char *path = path_join(folder, file);
  ck_assert_int_eq(truncate(path, size), 0);
  free(path);
}

static void save_number(const char *folder, int64_t number) {
  archive contents = {0};
  archive_integer(&contents, "number", &number);
  ck_assert_msg(checkpoint_write(folder, &contents, &err), "%s", err.message);
  archive_destroy(&contents);
}

/* 0 without a checkpoint, and -1 on failure. */
static int saved_number(const char *folder) {
  archive contents = {0};
  bool found, ok = checkpoint_read(folder, &contents, &found, &err);
  int number = ok ? (int)archive_number(&contents, "number", 0) : -1;
  archive_destroy(&contents);
  return number;
}

START_TEST(a_damaged_or_missing_checkpoint_gives_way_to_the_one_before) {
  char *folder = new_folder();
  ck_assert_int_eq(saved_number(folder), 0);
  for (int number = 1; number <= 3; number++)
    save_number(folder, number);
  ck_assert_int_eq(saved_number(folder), 3);
  cut_to(folder, CHECKPOINT_FILE, 100);
  ck_assert_int_eq(saved_number(folder), 2);
  ck_assert(folder_has(folder, "checkpoint.damaged-1.h5"));
  save_number(folder, 4);
  ck_assert_int_eq(saved_number(folder), 4);
  folder_remove(folder, CHECKPOINT_FILE);
  ck_assert_int_eq(saved_number(folder), 2);
  save_number(folder, 5);
  cut_to(folder, CHECKPOINT_FILE, 100);
  cut_to(folder, PREVIOUS_FILE, 100);
  ck_assert_int_eq(saved_number(folder), -1);
  ck_assert(folder_has(folder, CHECKPOINT_FILE));
  remove_folder(folder);
}
END_TEST

/* A record for each digit, which is its round. */
static void append_rounds(journal *to, const char *digits) {
  byte_writer entry = {0};
  for (; *digits; digits++) {
    record_begin(&entry, (record_heading){*digits - '0'}, "host");
    results_write(&entry, &(trial){.sums = &(double){0}}, 0, &(cell_details){0}, 0);
    record_end(&entry);
    ck_assert(journal_append(to, &entry, &err));
  }
  free(entry.data);
}

static void write_rounds(journal *to, const char *digits) {
  append_rounds(to, digits);
  ck_assert(journal_end_file(to, &err));
}

static void note_round(void *text, const record *found) {
  text_append(text, "%d", (int)found->heading->round);
}

static void assert_recalls(journal *from, int first, int last, const char *expected) {
  char *found = text_copy("");
  ck_assert(journal_recall(from, first, last, note_round, (void *)&found, &err));
  ck_assert_str_eq(found, expected);
  free(found);
}

static void reopen(journal *self, const char *folder) {
  journal_close(self);
  ck_assert(journal_open(self, folder, 0, &err));
}

START_TEST(the_journal_recalls_earlier_starts_but_for_a_torn_record) {
  char *folder = new_folder();
  journal kept = {0};
  reopen(&kept, folder);
  write_rounds(&kept, "0112");
  write_rounds(&kept, "2344");
  assert_recalls(&kept, 0, 9, "");
  byte_reader whole;
  free(journal_read(kept.folder, 2, &whole, &err));
  cut_to(kept.folder, "00000002.bin", (off_t)whole.left - 1);
  reopen(&kept, folder);
  assert_recalls(&kept, 1, 1, "11");
  assert_recalls(&kept, 1, 2, "1122");
  assert_recalls(&kept, 3, 9, "34");
  write_rounds(&kept, "4");
  ck_assert(folder_has(kept.folder, "00000003.bin"));
  journal_close(&kept);
  remove_folder(folder);
}
END_TEST

START_TEST(held_records_keep_their_order_across_a_file_that_is_handed_over) {
  char *folder = new_folder();
  journal kept = {0};
  reopen(&kept, folder);
  kept.holds_back = true;
  append_rounds(&kept, "01");
  kept.holds_back = false;
  append_rounds(&kept, "2");
  journal full = journal_hand_over(&kept);
  kept.holds_back = true;
  append_rounds(&kept, "34");
  ck_assert(journal_end_file(&full, &err) && journal_sync(&kept, &err));
  journal_close(&full);
  append_rounds(&kept, "5"); /* which a kill loses */
  reopen(&kept, folder);
  ck_assert_uint_eq(kept.count, 2);
  assert_recalls(&kept, 0, 9, "01234");
  journal_close(&kept);
  remove_folder(folder);
}
END_TEST

START_TEST(the_journal_drops_only_old_rounds_and_never_its_newest_file) {
  char *folder = new_folder();
  journal kept = {0};
  reopen(&kept, folder);
  write_rounds(&kept, "01");
  write_rounds(&kept, "12");
  write_rounds(&kept, "3");
  journal_drop(&kept, 2, 0);
  reopen(&kept, folder);
  assert_recalls(&kept, 0, 9, "123");
  journal_drop(&kept, 9, 0);
  reopen(&kept, folder);
  assert_recalls(&kept, 0, 9, "3");
  journal_close(&kept);
  remove_folder(folder);
}
END_TEST

static bool is_taken(best_folder *best, best_evaluation offered) {
  char *scratch = path_join(best->run_folder, "scratch");
  ck_assert(folder_make(scratch, &err) && best_folder_offer(best, scratch, offered, &err));
  ck_assert(!path_exists(scratch));
  free(scratch);
  best_folder_open(best, best->run_folder, "loss", -1);
  return best->best.round == offered.round && best->best.cell == offered.cell;
}

START_TEST(the_best_folder_goes_to_the_lowest_loss_and_then_to_the_first_cell) {
  char *folder = new_folder();
  best_folder best;
  best_folder_open(&best, folder, "loss", -1);
  ck_assert(is_taken(&best, (best_evaluation){5, .round = 1, .cell = 3}));
  ck_assert(!is_taken(&best, (best_evaluation){6, .round = 1, .cell = 0}));
  ck_assert(is_taken(&best, (best_evaluation){5, .round = 1, .cell = 2}));
  ck_assert(!is_taken(&best, (best_evaluation){5, .round = 2, .cell = 0}));
  ck_assert(is_taken(&best, (best_evaluation){4, .round = 2, .cell = 1}));
  remove_folder(folder);
}
END_TEST

RUN_TESTS(held_records_keep_their_order_across_a_file_that_is_handed_over,
          a_damaged_or_missing_checkpoint_gives_way_to_the_one_before,
          the_journal_recalls_earlier_starts_but_for_a_torn_record,
          the_journal_drops_only_old_rounds_and_never_its_newest_file,
          the_best_folder_goes_to_the_lowest_loss_and_then_to_the_first_cell)
