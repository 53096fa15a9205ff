#include "base/console.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/job_file.h"
#include "store/evaluations.h"
#include "summary/export.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
  const char *run, *output, *format, *field;
  bool is_json;
  const struct option *table; /* the one that asks for a table, if any */
} command_line;

static bool has_extension(const char *path, const char *extension) {
  const char *dot = path ? strrchr(path, '.') : NULL;
  return dot && strcasecmp(dot + 1, extension) == 0;
}

static bool read_command_line(command_line *self, int argc, char **argv, error *err) {
  static const struct option known[] = {{"output", required_argument, NULL, 'o'},
                                        {"format", required_argument, NULL, 'f'},
                                        {"field", required_argument, NULL, 'n'},
                                        {"evaluations", no_argument, NULL, 'e'},
                                        {"samples", no_argument, NULL, 's'},
                                        {"front", no_argument, NULL, 't'},
                                        {0}};
  for (int option, index; (option = getopt_long(argc, argv, ":o:f:", known, &index)) != -1;) {
    if (strchr("est", option)) {
      if (self->table && self->table->val != option)
        return FAIL(err, STATUS_USAGE, "give only one of --evaluations, --samples and --front");
      self->table = &known[index];
    } else if (strchr("ofn", option)) {
      *(option == 'o' ? &self->output : option == 'f' ? &self->format : &self->field) = optarg;
    } else {
      arguments_reject(option, argv, err);
      return false;
    }
  }
  if (argc - optind != 1)
    return FAIL(err, STATUS_USAGE, "give one run's folder; see dsml export --help");
  self->run = argv[optind];
  if (self->table && self->field)
    return FAIL(err, STATUS_USAGE, "--field is a part of the answer, and cannot go with --%s",
                self->table->name);
  if (has_extension(self->output, "h5") || has_extension(self->output, "toml"))
    return FAIL(err, STATUS_USAGE, "--output %s could replace a checkpoint or a job", self->output);
  self->is_json =
      self->format ? strcasecmp(self->format, "json") == 0 : has_extension(self->output, "json");
  return !self->format || self->is_json || strcasecmp(self->format, "csv") == 0 ||
         FAIL(err, STATUS_USAGE, "--format must be csv or json");
}

/* Writes the table, or else the text. */
static bool deliver(const command_line *asked, const archive *table, const parameter_list *named,
                    const char *text, error *err) {
  const char *path = asked->output;
  FILE *out = path ? fopen(path, "we") : stdout;
  if (out && table)
    (asked->is_json ? export_table_json : export_table_csv)(table, named, out);
  else if (out)
    fputs(text, out);
  bool ok = out && !ferror(out);
  ok = out && (path ? fclose(out) : fflush(out)) == 0 && ok;
  return ok || FAIL(err, out ? STATUS_FAILED : STATUS_USAGE, "%s: cannot write: %s",
                    path ? path : "standard output", strerror(errno));
}

static bool export_evaluations(const command_line *asked, const stored_run *source, error *err) {
  const setting *keeps = settings_find(&source->given, "run.evaluations");
  archive table;
  bool lacks_rows;
  bool ok = evaluations_read(source, &table, &lacks_rows, err) &&
            (table_rows(&table) || (keeps && keeps->value.integer) ||
             FAIL(err, STATUS_USAGE,
                  "%s has kept no evaluations; run.evaluations = true keeps them", asked->run)) &&
            deliver(asked, &table, &source->parameters, NULL, err);
  if (ok && lacks_rows)
    console_note("%s: " ROWS_ARE_LOST, asked->run);
  archive_destroy(&table);
  return ok;
}

static bool export_rows(const command_line *asked, const stored_run *source, error *err) {
  if (asked->table->val == 'e')
    return export_evaluations(asked, source, err);
  archive table;
  bool ok = (asked->table->val == 's' ? export_samples : export_front)(source, &table, err) &&
            deliver(asked, &table, &source->parameters, NULL, err);
  archive_destroy(&table);
  return ok;
}

/* The text is made first, so that a refusal leaves an earlier file as it was. */
static bool export_run(const command_line *asked, const stored_run *source, error *err) {
  char *text = NULL;
  size_t size;
  FILE *draft = open_memstream(&text, &size);
  if (!draft)
    return FAIL(err, STATUS_FAILED, "out of memory");
  bool ok = (asked->is_json ? export_json : export_csv)(source, asked->field, draft, err);
  ok = (fclose(draft) == 0 || FAIL(err, STATUS_FAILED, "out of memory")) && ok &&
       deliver(asked, NULL, NULL, text, err);
  free(text);
  return ok;
}

static bool execute(int argc, char **argv, error *err) {
  command_line asked = {0};
  if (!read_command_line(&asked, argc, argv, err))
    return false;
  stored_run source;
  bool ok = stored_run_open(&source, asked.run, err) &&
            (asked.table ? export_rows : export_run)(&asked, &source, err);
  stored_run_close(&source);
  return ok;
}

const command export_command = {
    "export", "write a run's answer, evaluations, samples or front as CSV or JSON",
    "Usage: dsml export RUN [OPTION]...\n"
    "Write the answer so far: each named parameter, and each field of the state.\n"
    "RUN is a run's folder or a checkpoint. The run may still be going.\n"
    "\n"
    "Options:\n"
    "  -o, --output FILE    where to write (default: standard output)\n"
    "  -f, --format FORMAT  csv or json (default: csv, or json for FILE.json)\n"
    "      --field NAME     that field alone, as a bare grid or list\n"
    "      --evaluations    in place of the answer, a row for each evaluation that was run\n"
    "      --samples        a row for each sample of a posterior\n"
    "      --front          a row for each point of the front of [objectives]\n",
    execute};
