#include "base/clock.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "format/folder.h"
#include "store/json.h"
#include "store/lock.h"

#include <getopt.h>
#include <string.h>
#include <time.h>

static const char *text_in(const json_t *report, const char *key) {
  const char *text = json_string_value(json_object_get(report, key));
  return text ? text : "";
}

static double number_in(const json_t *report, const char *key) {
  const json_t *item = json_object_get(report, key);
  return json_is_number(item) ? json_number_value(item) : NAN;
}

static double age_of(const json_t *report) {
  return fmax((double)time(NULL) - number_in(report, "updated"), 0);
}

/* NULL if there is none. A killed trainer cannot say so, and leaves "running" behind. */
static json_t *true_report(const char *folder) {
  /* Asked on both sides of the reading, since a trainer may start or end meanwhile. */
  bool held = lock_is_held(folder);
  json_t *report = json_read(folder, STATUS_FILE);
  if (strcmp(text_in(report, "state"), "running") == 0 && !held && !lock_is_held(folder))
    json_object_update_new(report, json_pack("{s:s, s:s, s:s}", "state", "stopped", "stop_reason",
                                             "killed", "message",
                                             "it ended without a word; the same command goes on "
                                             "from its last checkpoint"));
  return report;
}

static void print_report(const json_t *report, const char *folder) {
  printf("%s: %s", folder, text_in(report, "state"));
  if (*text_in(report, "stop_reason"))
    printf(" (%s)", text_in(report, "stop_reason"));
  if (!isnan(number_in(report, "fraction")))
    printf(", %.0f%% of its budget", floor(100 * number_in(report, "fraction")));
  if (json_object_get(report, "members")) {
    printf("\n  %.0f of %.0f members done", number_in(report, "members_done"),
           number_in(report, "members"));
  } else {
    const char *score = json_object_get(report, "loss")          ? "loss"
                        : json_object_get(report, "hypervolume") ? "hypervolume"
                                                                 : "reward";
    printf("\n  generation %.0f, cost %.4g, %s of training", number_in(report, "generations"),
           number_in(report, "cost"), duration_text(number_in(report, "seconds")).text);
    if (!isnan(number_in(report, score)))
      printf(", %s %.6g", score, number_in(report, score));
  }
  printf("\n  ranks: %.0f, from %s", number_in(report, "ranks"), text_in(report, "host"));
  if (json_object_get(report, "lost"))
    printf(", %.0f of them lost", number_in(report, "lost"));
  if (*text_in(report, "slurm_job"))
    printf(", SLURM job %s", text_in(report, "slurm_job"));
  printf("; last heard %s ago\n", duration_text(fmax(age_of(report), 1)).text);
  if (*text_in(report, "message"))
    printf("  %s\n", text_in(report, "message"));
}

static bool report_on(const char *folder, bool as_json, error *err) {
  json_t *report = true_report(folder);
  if (!report)
    return FAIL(err, STATUS_USAGE, "%s is not a run's folder: it has no readable %s", folder,
                STATUS_FILE);
  if (as_json) {
    json_dumpf(report, stdout, 0);
    putchar('\n');
  } else {
    print_report(report, folder);
  }
  json_decref(report);
  return true;
}

static bool execute(int argc, char **argv, error *err) {
  static const struct option known[] = {{"json", no_argument, NULL, 'j'}, {0}};
  bool as_json = false;
  for (int option; (option = getopt_long(argc, argv, ":", known, NULL)) != -1; as_json = true)
    if (option != 'j')
      return arguments_reject(option, argv, err);
  if (optind == argc)
    return FAIL(err, STATUS_USAGE, "give a run's folder; see dsml status --help");
  for (int i = optind; i < argc; i++)
    if (!report_on(argv[i], as_json, err))
      return false;
  return true;
}

const command status_command = {
    "status", "tell how far a run is, and why it ended",
    "Usage: dsml status RUN... [--json]\n"
    "Tell whether each run or sweep is running, stopped, finished or failed, how far it is, and\n"
    "why it ended. It needs only the folder, so it works from a login node.\n"
    "\n"
    "Options:\n"
    "  --json  print one JSON object per run\n",
    execute};
