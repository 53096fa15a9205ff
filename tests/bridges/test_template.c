#include "base/memory.h"
#include "bridges/command/template.h"
#include "support/random_text.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

static const placeholder known[] = {
    {"rate", true, 0}, {"n", true, 0}, {"drag law", false, 0}, {"x", true, 3}};
static const double point[] = {0.1, -2, 1e-7};

/* The filled text, or "LINE: MESSAGE". */
static char *fill(const char *text, double rate, bool *ok) {
  const filling values[] = {{NULL, &rate, 1, false},
                            {NULL, &(double){-0.0}, 1, true},
                            {.text = "{rate}"},
                            {NULL, point, 3, false}};
  text_template pattern;
  size_t line;
  error err;
  *ok = template_parse(&pattern, text, known, COUNT_OF(known), &line, &err);
  template_find_columns(&pattern);
  char *result = *ok ? template_fill(&pattern, values) : text_format("%zu: %s", line, err.message);
  template_destroy(&pattern);
  return result;
}

START_TEST(placeholders_are_filled_and_other_braces_stay) {
  static const char *const cases[][2] = {
      {"", ""},
      {"{rate}{n}", "2.50"},
      {"{x}", "0.1 -2.0 1.0e-07"},
      {"{x[1]:6.2f}|{rate:.1E}|{n:3d}|{x:.0f}", " -2.00|2.5E+00|  0|0 -2 0"},
      {"{drag law}", "{rate}"},
      {"{{rate}} {{other}} {{{rate}}}", "{rate} {other} {{rate}}"},
      {"{\"a\":{\"b\":{rate}}}", "{\"a\":{\"b\":2.5}}"},
      {"{{rate},{n}}", "{2.5,0}"},
      {"${HOME} ${rate} {} {0} {a: 1} { a } {a\n} %s {", NULL},
      {"a\r\n{rate}\r\n", "a\r\n2.5\r\n"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    bool ok;
    char *result = fill(cases[i][0], 2.5, &ok);
    ck_assert_str_eq(result, cases[i][1] ? cases[i][1] : cases[i][0]);
    free(result);
  }
}
END_TEST

START_TEST(a_number_is_cut_to_fit_only_its_columns) {
  static const struct {
    const char *text;
    double rate;
    const char *filled;
  } cases[] = {{"{rate:10.4f}{n:2d}", 316227.766017, "316227.766 0"},
               {"{rate:10.4f} {n:2d}", 316227.766017, "316227.766  0"},
               {"{rate:10.4f}{n:2d}", 1.5e12, "   1.5E+12 0"},
               {"{rate:10.4e}{n:2d}", -1.23456, "  -1.23456 0"},
               {"{rate:6.4f}{n:2d}", 123.4567, "123.46 0"},
               {"{rate:6.4f} {n:2d}", 123.4567, "123.4567  0"},
               {"k = {rate:10.4f}", 316227.766017, "k = 316227.7660"},
               {"{rate:1.4f}{n:2d}", 12.5, "12.5000 0"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    bool ok;
    char *result = fill(cases[i].text, cases[i].rate, &ok);
    ck_assert_str_eq(result, cases[i].filled);
    free(result);
  }
}
END_TEST

START_TEST(a_fault_is_named_with_its_line) {
  static const char *const cases[][2] = {
      {"\n\n{Rate}", "3: {Rate} is no parameter; did you mean {rate}?"},
      {"{x[3]}", "1: {x} has the parts {x[0]} to {x[2]}"},
      {"{x[18446744073709551615]}", "1: {x} has the parts"},
      {"{rate[0]}", "1: {rate} is one value"},
      {"{rate:,.2f}", "1: {rate:,.2f} has no such format"},
      {"{rate:.3}", "1: {rate:.3} has no such format"},
      {"{drag law:3f}", "1: {drag law} is text"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    bool ok;
    char *result = fill(cases[i][0], 0, &ok);
    ck_assert_msg(!ok && strstr(result, cases[i][1]) == result, "%s", result);
    free(result);
  }
}
END_TEST

START_TEST(every_double_reads_back_and_has_a_point) {
  pcg32 stream = pcg_from_key(1);
  for (int i = 0; i < 5000; i++) {
    bool ok;
    double rate = i % 2 ? random_double(&stream) : i;
    char *result = fill("{rate}", rate, &ok);
    ck_assert_msg(strtod(result, NULL) == rate && strchr(result, '.'), "%s", result);
    free(result);
  }
}
END_TEST

/* Lines do not affect each other, and text without a name in it is never changed or refused. */
START_TEST(random_text_is_filled_line_by_line) {
  static const char *const parts[] = {"{", "{", "}", "}", "$",    "[", "]",   ":",      ".",   "2",
                                      " ", "%", "x", "n", "rate", "f", "{x}", "{rate}", "\xff"};
  enum { NAMELESS = 12 };
  pcg32 stream = pcg_from_key(2);
  int refused = 0;
  for (int i = 0; i < 20000; i++) {
    char *plain = random_text(&stream, parts, NAMELESS, 12);
    char *text = random_text(&stream, parts, COUNT_OF(parts), 12);
    char *both = text_format("%s\n%s", plain, text);
    bool ok, both_ok;
    char *alone = fill(text, 1, &ok), *together = fill(both, 1, &both_ok);
    char *expected = ok ? text_format("%s\n%s", plain, alone) : text_format("2%s", alone + 1);
    if (ok != both_ok || strcmp(together, expected) != 0)
      ck_abort_msg("%s gave %s", both, together);
    refused += !ok;
    char *owned[] = {plain, text, both, alone, together, expected};
    for (size_t k = 0; k < COUNT_OF(owned); k++)
      free(owned[k]);
  }
  ck_assert(refused > 20 && refused < 10000);
}
END_TEST

RUN_TESTS(a_number_is_cut_to_fit_only_its_columns, placeholders_are_filled_and_other_braces_stay,
          a_fault_is_named_with_its_line, every_double_reads_back_and_has_a_point,
          random_text_is_filled_line_by_line)
