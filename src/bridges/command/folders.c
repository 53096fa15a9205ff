#include "bridges/command/folders.h"

#include "base/console.h"
#include "base/files.h"
#include "bridges/command/copies.h"
#include "model/recorder.h"
#include "process/child.h"
#include "process/environment.h"

#include <stdio.h>
#include <sys/stat.h>

/* So that a search that keeps failing cannot fill the disk. */
enum { MOST_KEPT = 1000 };
enum { SHOWN_ERRORS = 1000 }; /* bytes */

static bool keeps_failures = true;

void command_keep_no_failures(void) {
  keeps_failures = false;
}

static void show_failure(const char *folder, const char *log) {
  char *path = path_join(folder, ERRORS_FILE), tail[SHOWN_ERRORS + 1] = "";
  FILE *file = fopen(path, "rbe");
  if (file) {
    fseek(file, -SHOWN_ERRORS, SEEK_END); /* a shorter file is read from its start */
    tail[fread(tail, 1, SHOWN_ERRORS, file)] = '\0';
    fclose(file);
  }
  fprintf(stderr, "dsml: an evaluation failed:\n%s%s%s", log,
          *tail ? "Its standard error ends:\n" : "", tail);
  free(path);
}

/* Ranks share the numbers, and mkdir gives each to one of them. */
static char *claim_place(command_model *model) {
  error unused;
  if (model->failures_seen >= MOST_KEPT || !folder_make(model->failed_folder, &unused))
    return NULL;
  while (model->failures_seen < MOST_KEPT) {
    char *place = text_format("%s/%04d", model->failed_folder, ++model->failures_seen);
    if (mkdir(place, 0777) == 0)
      return place;
    free(place);
  }
  return NULL;
}

/* mv can also move a folder to another file system. */
static bool move_folder(const char *from, const char *to) {
  if (rename(from, to) == 0)
    return true;
  char *command[] = {program_find("mv", "/bin"), "-T", (char *)from, (char *)to, NULL};
  child mover = {0};
  error unused;
  bool ok =
      command[0] &&
      child_start(&mover, &(child_plan){ROLE_PLAIN, "/", command, NULL, NULL, NULL}, &unused) &&
      child_wait(&mover, INFINITY);
  child_close(&mover);
  free(command[0]);
  return ok;
}

/* Takes the place of an empty folder, and its mode too, since mkdtemp made this one private. */
static bool move_over(const command_model *model, const char *folder, const char *place) {
  copies_shrink(&model->files, folder);
  struct stat found;
  bool ok = stat(place, &found) == 0 && move_folder(folder, place);
  if (ok)
    chmod(place, found.st_mode);
  return ok;
}

void command_keep_failure(command_model *model, const char *folder, const char *log,
                          const char *cause) {
  bool is_first = model->failures_seen == 0;
  if (!keeps_failures) {
    if (!model->failures_seen++)
      show_failure(folder, log);
    return;
  }
  char *place = claim_place(model), *path = path_join(folder, FAILURE_FILE);
  error unused;
  file_replace(path, log, &unused);
  if (place)
    move_over(model, folder, place);
  if (place && is_first && model->failures_seen == 1)
    console_note("an evaluation failed, and loses: the program %s. Its files are in %s", cause,
                 place);
  free(place);
  free(path);
}

bool command_keep_best(command_model *model, const char *folder, uint64_t number) {
  char *place = kept_folder(model->output_folder, number);
  error unused;
  bool ok = folder_make(place, &unused) && move_over(model, folder, place);
  if (!ok && !model->has_warned_of_folder)
    console_note("the best evaluation's files cannot be moved to %s", place);
  model->has_warned_of_folder |= !ok;
  free(place);
  return ok;
}
