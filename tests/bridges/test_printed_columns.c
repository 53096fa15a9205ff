#include "base/memory.h"
#include "bridges/command/printed/columns.h"
#include "support/random_text.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

static bool parse(const char *text, size_t count, double *values, error *err) {
  printed_tail tail;
  return printed_tail_of(&tail, text, strlen(text), err) &&
         printed_columns_parse(&tail, count, values, err);
}

START_TEST(a_line_is_read_as_programs_print_it) {
  static const char *const texts[] = {"1.5 -2 300",
                                      "mass stress cost\n  1.5\t-2.   3e2 \n\n",
                                      "\uFEFF1.5,-2,300\r\n",
                                      "7 8 9\r1.5, -2, 300,\n",
                                      "1.5;-2 ; 300;\n",
                                      "  0.15D+01 -0.2d+01  0.3000+003\n",
                                      "[  1.5  -2.  300. ]\n",
                                      "(1.5, -2, 300)",
                                      "{1.5, -2, 300}\n",
                                      "[1]   1.5  -2.0 300.0\n"};
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    double found[3];
    error err;
    ck_assert_msg(parse(texts[i], 3, found, &err), "%s", err.message);
    ck_assert_msg(found[0] == 1.5 && found[1] == -2 && found[2] == 300, "%s", texts[i]);
  }
}
END_TEST

START_TEST(what_could_be_misread_is_refused_with_its_cause) {
  static const char *const cases[][2] = {{" \n", "it is empty"},
                                         {"1 2 3\n1.5\n", "\"1.5\", has 1 number, and"},
                                         {"1 2 3 4\n", "has 4 numbers, and system.columns names 3"},
                                         {"1\n2\n3\n", "has 1 number,"},
                                         {"1 2 3\ndone\n", "has \"done\" where"},
                                         {"1,5 2,5\n", "has \"5 2\" where"},
                                         {"1,5\t2\n", "has \"5\t2\" where"},
                                         {"1,5;2;3\n", "has \"1,5\" where"},
                                         {"1,,2,3\n", "has \"\" where"},
                                         {"1.0 ****** 3.0\n", "has \"******\" where"},
                                         {"1.0 2.0-3.0\n", "has \"2.0-3.0\" where"},
                                         {"1.5 + 2i\n", "has \"+\" where"},
                                         {"[4] 1 2\n", "has \"[4]\" where"},
                                         {"[1 2 3\n", "has \"[1\" where"},
                                         {"[]", "has \"\" where"},
                                         {"1 2 3.5e+02\n1 2 3.5", "breaks off"},
                                         {"\xFF\xFE-", "UTF-16"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    double found[3];
    error err;
    ck_assert_msg(!parse(cases[i][0], 3, found, &err), "%s", cases[i][0]);
    ck_assert_msg(strstr(err.message, cases[i][1]), "%s", err.message);
  }
}
END_TEST

START_TEST(whatever_comes_first_the_numbers_are_exact) {
  static const char *const parts[] = {"[", "]", "[1] ", " ", "\n", "\r", "1", "0.", "D", ",", ";"};
  static const char *const separators[] = {" ", "\t", ",", ", ", ";", "   "};
  pcg32 stream = pcg_from_key(5);
  for (size_t i = 0; i < 6000; i++) {
    char *before = random_text(&stream, parts, COUNT_OF(parts), 12);
    double first = random_double(&stream), second = random_double(&stream), found[2];
    char *text = text_format("%s\n%.17g%s%.16E\n", before, first,
                             separators[i % COUNT_OF(separators)], second);
    error err;
    parse(before, 2, found, &err);
    if (!parse(text, 2, found, &err) || found[0] != first || found[1] != second)
      ck_abort_msg("%s", text);
    free(text);
    free(before);
  }
}
END_TEST

RUN_TESTS(a_line_is_read_as_programs_print_it, what_could_be_misread_is_refused_with_its_cause,
          whatever_comes_first_the_numbers_are_exact)
