#include "base/csv_table.h"
#include "base/memory.h"
#include "base/text.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static csv_format format = {.key = "KEY"};

static bool read_bytes(csv_table *table, const char *bytes, size_t size, const char *known,
                       error *err) {
  char path[] = "/tmp/dsml-csv-XXXXXX";
  int file = mkstemp(path);
  ck_assert_int_eq(write(file, bytes, size), (ssize_t)size);
  close(file);
  bool ok = csv_table_read(table, path, known, format, err);
  unlink(path);
  return ok;
}

/* Column x as text, or the message without the file's name. A column u is used too. */
static char *column_x(const char *bytes, size_t size, const char *known) {
  csv_table table;
  error err;
  size_t column = 0;
  char *text = text_copy("");
  bool ok =
      read_bytes(&table, bytes, size, known, &err) && csv_find_column(&table, "x", &column, &err);
  size_t used[] = {column, column};
  if (ok) {
    csv_find_column(&table, "u", &used[1], &err);
    csv_use_columns(&table, used, 2);
  }
  for (size_t row = 0; ok && row < table.rows; row++) {
    double value;
    ok = csv_number(&table, row, column, &value, &err);
    text_append(&text, "%g ", value);
  }
  csv_table_destroy(&table);
  if (ok)
    return text;
  free(text);
  ck_assert_int_eq(err.status, STATUS_USAGE);
  return text_copy(strchr(err.message, ':'));
}

static void expect(const char *contents, const char *known, const char *start) {
  char *found = column_x(contents, strlen(contents), known);
  ck_assert_msg(strncmp(found, start, strlen(start)) == 0, "%s\ngave %s", contents, found);
  free(found);
}

START_TEST(every_way_of_saving_gives_the_same_numbers) {
  static const char *const files[] = {
      "t,x\n1,0.5\n2,\n3,-1250\n",
      "\xEF\xBB\xBFx,t\r\n0.5,1\r\nNA,2\r\n-1.25e3,3",
      "t,x\r1,.5\r2,nan\r3,-1.25D+03\r",
      "T;X\n1;0,5\n2;#N/A\n3;-1.250,0\n",
      "t\tx\n1\t0,5\n2\t\n3\t\u22121250\n",
      "t|x\n1|+0.5\n2|null\n3|-1,250.0\n",
      "t;x\n1;0,5\n2;\n3;-1\u00a0250\n",
      "t,x,,,\n1,0.5,,,\n2,,,,\n3,-1250,,,\n",
      "u;x\n1.000,5;0,5\n2;\n3;-1.250\n",
      "sep=;\nx\n0,5\nNA\n-1250\n",
      "Run 3, March\n\nt;x\n\n1;0,5\n;\n2;\n3;-1250\n\n",
      "Results,,\n,,\n,t,x\n0,1,0.5\n1,2,\n2,3,-1250\n",
      "\"t\", \"x\",note\n1, \" 0.5\" ,\"a;\"\"b\"\",\nc\"\n2,,\n3,-1250,\n",
      "t,x,\n1,0.5,\n2,,\nt,x,\n3,-1250,\n",
      "# x,t\n0.5,1\n?,2\n-1250,3\n",
      "t,x\n1,\"0,5\"\n2,\n3,-1250\n",
  };
  for (size_t i = 0; i < COUNT_OF(files); i++) {
    expect(files[i], NULL, "0.5 nan -1250 ");
    expect(files[i], "x", "0.5 nan -1250 ");
  }
  expect("Site,North\nProbe,7\nt,x\n1,0.5\n", "x", "0.5 ");
  expect("Results\nx\n0.5\n", "x", "0.5 ");
  expect("t;x\n1;1,234\n", "x", "1.234 ");
  static const char wide[] = "\xFF\xFEt\0\t\0x\0\n\0001\0\t\0002\0";
  char *found = column_x(wide, sizeof wide - 1, NULL);
  ck_assert_str_eq(found, "2 ");
  free(found);
}
END_TEST

START_TEST(faults_name_the_line_and_the_cause) {
  static const char *const cases[][2] = {
      {"\n\n", ": the file is empty"},
      {"t,x\r\n1,2\r\n\r\n2,1O\r\n", ":4: column \"x\": \"1O\" is not a number"},
      {"n,x\n\"a\nb\",1\nc,inf\n", ":4: column \"x\": \"inf\" is not"},
      {"t,x\n1,1e999\n", ":2: column \"x\": 1e999 is too large"},
      {"t,x\n1,2\n2\n3,4\n", ":3: 1 cell where the header has 2"},
      {"t,x\n1,0,5\n2,0,7\n3,1,1\n", ":2: 3 cells where the header has 2; a number with a comma"},
      {"t,x\n1,2\n2,\"3\n4,5\n", ":3: a quotation mark"},
      {"t,x\n1,\"1,234\"\n", ":2: column \"x\": the \",\" in 1,234 may mark"},
      {"t;x\n0,5;1.234\n", ":2: column \"x\": the \".\" in 1.234 may mark"},
      {"t;x\n1;987\n2;1.234\n", ":3: column \"x\": the \".\" in 1.234 may mark"},
      {"x\n0,5\n1,25\n", ":2: no header names two columns; if they are one, set KEY"},
      {"t,y\n1,2\n", ":1: no column is named \"x\"; the header has \"t\", \"y\""},
      {"x,x\n1,2\n", ":1: more than one column"},
      {"1,2\n3,4\n", ":1: no header"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    expect(cases[i][0], "x", cases[i][1]);
  char *found = column_x("PK\3\4\0\0", 6, NULL);
  ck_assert_ptr_nonnull(strstr(found, "not a text file"));
  free(found);
}
END_TEST

START_TEST(an_unused_column_changes_no_value) {
  static const char *const cells[] = {"192.168.100.101", "1.234.567", "1.2",
                                      "\"1,234,567\"",   "v1.2",      "\"1,234.5\""};
  for (size_t i = 0; i < COUNT_OF(cells); i++)
    for (const char *separator = ",\t|"; *separator; separator++) {
      char *file = text_format("x%cn\n21.375%c%s\n", *separator, *separator, cells[i]);
      expect(file, "x", "21.375 ");
      free(file);
    }
  expect("x;n\n21,375;1,234,567\n", "x", "21.375 ");
  expect("x;n\n1.234;1.2\n", "x", ":2: column \"x\": the \".\" in 1.234 may mark");
  expect("x\tn\n1,234\t1,2\n", "x", ":2: column \"x\": the \",\" in 1,234 may mark");
  expect("x\tn\n1.234\t1.234,5\n", "x", ":2: column \"x\": the \".\" in 1.234 may mark");
}
END_TEST

START_TEST(the_used_columns_show_what_a_mark_means) {
  expect("x;u\n1.234;1.2\n", "x", "1.234 ");
  expect("x\tu\n1,234\t1,2\n", "x", "1.234 ");
  expect("x\tu\n1.234\t1.234,5\n", "x", "1234 ");
  expect("x\tu\n0.5\t1\n1,234\t1,234,567\n", "x", "0.5 1234 ");
  expect("x,u\n21.375,192.168.100.101\n", "x", "21.375 ");
  expect("x;u\n0,5;1\n1.250;1\n", "x",
         ":3: column \"x\": the \".\" in 1.250 may mark decimals or thousands; set KEY to");
}
END_TEST

START_TEST(a_stated_mark_settles_every_number) {
  format.decimal_mark = CSV_COMMA;
  expect("t,x\n1,1.234\n2,\"1,234\"\n", "x", "1234 1.234 ");
  expect("x\n0,5\n1,25\n", "x", "0.5 1.25 ");
  expect("x\n1\n2\n0,5\n", "x", "1 2 0.5 ");
  expect("t;x\n1;0.5\n", "x", ":2: column \"x\": \"0.5\" is not a number with a decimal comma");
  format.decimal_mark = CSV_POINT;
  expect("t;x\n1;1.234\n2;1,234\n", "x", "1.234 1234 ");
  expect("t;x\n1;0,5\n", "x", ":2: column \"x\": \"0,5\" is not a number with a decimal point");
  format.decimal_mark = CSV_NO_MARK;
}
END_TEST

START_TEST(a_table_without_a_header_keeps_its_first_row) {
  static const char text[] = "Flowers\n5.1,3.5,setosa\n4.9,3.0,\"a, b\"\n";
  csv_table table;
  error err;
  ck_assert(read_bytes(&table, text, strlen(text), NULL, &err));
  ck_assert(!table.has_header && table.rows == 2 && table.columns == 3);
  ck_assert_str_eq(csv_text(&table, 1, 2), "a, b");
  csv_table_destroy(&table);
}
END_TEST

START_TEST(a_file_past_the_limit_is_refused_unread) {
  char path[] = "/tmp/dsml-csv-XXXXXX";
  int file = mkstemp(path);
  ck_assert_int_eq(ftruncate(file, CSV_MAX_BYTES + 1), 0);
  close(file);
  csv_table table;
  error err;
  ck_assert(!csv_table_read(&table, path, NULL, format, &err));
  ck_assert_ptr_nonnull(strstr(err.message, "limit of 256 MB"));
  csv_table_destroy(&table);
  unlink(path);
}
END_TEST

START_TEST(printed_numbers_read_back_exactly_with_either_mark) {
  for (int i = -2000; i < 2000; i++) {
    double value = sin(i) * pow(10, i % 25);
    short_text written = real_text(value);
    ck_assert(csv_parse_number(written.text, CSV_POINT) == value);
    char *point = strchr(written.text, '.');
    if (point)
      *point = ',';
    ck_assert(csv_parse_number(written.text, CSV_COMMA) == value);
  }
  static const char *const others[] = {"",        "-",  "0x10", "1,2,3",   "1.2.3",
                                       "12,34.5", "1e", "5%",   "1 234e5", "1,234 567"};
  for (size_t i = 0; i < COUNT_OF(others); i++)
    ck_assert_msg(!csv_possible_marks(others[i]), "%s", others[i]);
}
END_TEST

START_TEST(any_text_gives_a_table_or_a_message) {
  static const char alphabet[] = "x1.,;\t\"\n\r #";
  unsigned seed = 1;
  for (int attempt = 0; attempt < 2000; attempt++) {
    char text[24];
    for (size_t i = 0; i < sizeof text; i++)
      text[i] = alphabet[(size_t)rand_r(&seed) % strlen(alphabet)];
    free(column_x(text, (size_t)attempt % sizeof text, attempt % 5 ? "x" : NULL));
  }
}
END_TEST

RUN_TESTS(every_way_of_saving_gives_the_same_numbers, faults_name_the_line_and_the_cause,
          an_unused_column_changes_no_value, the_used_columns_show_what_a_mark_means,
          a_stated_mark_settles_every_number, a_table_without_a_header_keeps_its_first_row,
          a_file_past_the_limit_is_refused_unread,
          printed_numbers_read_back_exactly_with_either_mark, any_text_gives_a_table_or_a_message)
