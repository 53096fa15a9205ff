#include "base/clock.h"
#include "base/memory.h"
#include "base/pcg.h"
#include "support/suite.h"

#include <math.h>

START_TEST(durations_are_read_as_people_and_slurm_write_them) {
  const struct {
    const char *text;
    double seconds;
  } good[] = {{"0s", 0},          {"90s", 90},           {"15m", 900},      {"2H", 7200},
              {"1.5 h", 5400},    {"1h30m", 5400},       {"250ms", 0.25},   {"10min", 600},
              {"01:00:00", 3600}, {"1-00:00:00", 86400}, {"1-12", 129600},  {"2-01:30", 178200},
              {"05:30", 330},     {"100:00:00", 360000}, {" 1d 1s ", 86401}};
  for (size_t i = 0; i < COUNT_OF(good); i++) {
    double seconds = -1;
    ck_assert_msg(duration_parse(good[i].text, &seconds), "%s", good[i].text);
    ck_assert_double_eq(seconds, good[i].seconds);
  }
  const char *bad[] = {"",   "90",   "s",    "-5s",    "1:",   ":1", "1:60",  "1:2:3:4",
                       "1-", "1e3s", "infs", "1.2.3s", "0x1s", ".s", "1-2-3", "5 parsecs"};
  for (size_t i = 0; i < COUNT_OF(bad); i++) {
    double seconds;
    ck_assert_msg(!duration_parse(bad[i], &seconds), "%s", bad[i]);
  }
}
END_TEST

START_TEST(any_text_is_refused_or_is_a_finite_duration) {
  static const char letters[] = "0123456789.:-- smhdx";
  pcg32 stream = pcg_from_key(1);
  int accepted = 0, absurd = 0;
  for (int attempt = 0; attempt < 300000; attempt++) {
    char text[40] = "";
    for (uint32_t i = 0, length = pcg_next(&stream) % (attempt % 9 ? 8 : 39); i < length; i++)
      text[i] = letters[pcg_next(&stream) % (sizeof letters - 1)];
    double seconds;
    if (duration_parse(text, &seconds)) {
      accepted++;
      absurd += !isfinite(seconds) || seconds < 0;
    }
  }
  ck_assert_int_gt(accepted, 1000);
  ck_assert_int_eq(absurd, 0);
}
END_TEST

START_TEST(a_printed_duration_reads_back) {
  for (int power = -20; power < 60; power++) {
    double seconds = pow(1.3, power), read;
    ck_assert(duration_parse(duration_text(seconds).text, &read));
    ck_assert_double_eq_tol(read / seconds, 1, 0.05);
  }
}
END_TEST

RUN_TESTS(durations_are_read_as_people_and_slurm_write_them,
          any_text_is_refused_or_is_a_finite_duration, a_printed_duration_reads_back)
