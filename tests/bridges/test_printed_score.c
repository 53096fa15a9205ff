#include "base/memory.h"
#include "bridges/command/printed/score.h"
#include "support/random_text.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

/* NAN if it is refused. */
static double parse(const char *text, const char *label) {
  double score;
  error err;
  printed_tail tail;
  return printed_tail_of(&tail, text, strlen(text), &err) &&
                 printed_score_parse(&tail, label, &score, &err)
             ? score
             : NAN;
}

START_TEST(scores_are_read_as_programs_print_them) {
  static const struct {
    const char *text, *label;
    double score;
  } cases[] = {{"step 1\n  -1.5e3 \n\n", "", -1500},
               {"\xEF\xBB\xBF+.5\r\n", "", 0.5},
               {"50%\r100%\r7", "", 7},
               {"  0.25000000000000000D+01", "", 2.5},
               {"0.1-100", "", 0.1e-100},
               {"-Infinity", "", -INFINITY},
               {"loss 9\nLOSS = 2, val_loss = 3, losses = 4", "loss", 2},
               {"{\"n\": 3, \"loss\": 1e-3}", "loss", 1e-3},
               {"E(total)=-76.4 Ha.", "E(total)=", -76.4},
               {"the loss is 3.", "loss is", 3},
               {"loss = 0x1.8p+1", "loss", 3},
               {"loss 0.5 100 steps", "loss", 0.5},
               {"loss 12 1000", "loss", 12},
               {"loss=1.25(3) eV", "loss", 1.25},
               {"loss: 2 +/- 0.1", "loss", 2},
               {"loss: 2\u00B10.1", "loss", 2},
               {"loss: 0.5 - 3 iterations", "loss", 0.5},
               {"loss: 0.5: 100%|", "loss", 0.5},
               {"loss = 4 *\n", "loss", 4},
               {"loss = 4\x1b[0m", "loss", 4},
               {"loss = 1.5\nloss = 1\n", "loss", 1},
               {"loss = 1.25\nloss = 1.5", "loss", 1.5},
               {"loss = 1e-07\nloss = 0.5", "loss", 0.5},
               {"0.5\n12", "", 12}};
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    ck_assert_msg(parse(cases[i].text, cases[i].label) == cases[i].score, "%s", cases[i].text);
}
END_TEST

START_TEST(what_could_be_misread_is_refused) {
  static const char *const numbers[] = {
      "",           "1,5",         "1,234.5", "1.2.3",      "1/2",       "12:30",
      "1'000",      "1e",          "1.5D",    "infeasible", "*****",     "1.5-2",
      "2026-12-25", "1_000",       "\u22121", "-1.#IND00",  "1.#INF",    "1.#QNAN",
      "1.#J",       "1.$",         "1 234.5", "1\u202F234", "1.5*10^-3", "1.5 * 10**-3",
      "1.5 x 10^3", "1.5\u00D710", "10^3",    "10\u00B3",   "2 ** 3",    "1.5 E-03",
      "1.5E 03",    "1 / 2",       "0x1F",    "1.5e-",      "1.5-",      "1.5+2j",
      "1.5 - 2.0i", "1.5 + 2.0im", "1.5****", "1\u066B5"};
  for (size_t i = 0; i < COUNT_OF(numbers); i++) {
    char *text = text_format("loss = 1\nloss = %s\n", numbers[i]);
    ck_assert_msg(isnan(parse(numbers[i], "")) && isnan(parse(text, "loss")), "%s", numbers[i]);
    free(text);
  }
  ck_assert(isnan(parse("1\ndone in 3.2\n", "")));
  ck_assert(isnan(parse("1 2", "")));
  ck_assert(isnan(parse("loss 2 = 0.5\n", "loss")));
  ck_assert(isnan(parse("loss = 12.5\nloss = 1", "loss")));
  ck_assert(isnan(parse("loss = 1.25e+02\nloss = 1.2", "loss")));
  ck_assert(isnan(parse("1.25e+02\n1.25e+0", "")));
  ck_assert(isnan(parse("loss\n3", "loss")));
}
END_TEST

START_TEST(whatever_comes_first_the_score_is_exact) {
  static const char *const parts[] = {"loss", "=",    " ", "\n", "\r", "1",   "0.",   "e",
                                      "D",    "-100", "+", ",",  "_",  "nan", "\xEF", "\xBB\xBF"};
  pcg32 stream = pcg_from_key(3);
  for (int i = 0; i < 20000; i++) {
    char *noise = random_text(&stream, parts, COUNT_OF(parts), 12);
    double score = random_double(&stream);
    char *number = text_format("%.16e", score);
    *strchr(number, 'e') = "eEdD"[i % 4];
    char *bare = text_format("%s\n%s\r\n", noise, number);
    char *labelled = text_format("%s loss:%s\nend", noise, number);
    if (parse(bare, "") != score || parse(labelled, "loss") != score)
      ck_abort_msg("%s", bare);
    /* A last line that is a number is the same number behind a label. */
    char *relabelled = text_format("x=%s", noise);
    double alone = strpbrk(noise, "\r\n\xEF") ? NAN : parse(noise, "");
    if (!isnan(alone) && parse(relabelled, "x") != alone)
      ck_abort_msg("%s", noise);
    char *owned[] = {noise, number, bare, labelled, relabelled};
    for (size_t k = 0; k < COUNT_OF(owned); k++)
      free(owned[k]);
  }
}
END_TEST

RUN_TESTS(scores_are_read_as_programs_print_them, what_could_be_misread_is_refused,
          whatever_comes_first_the_score_is_exact)
