#include "store/best_folder.h"

#include "base/text.h"
#include "format/folder.h"
#include "store/json.h"

#define DESCRIPTION_FILE "dsml-evaluation.json"
#define REPLACED_FOLDER ".best-replaced"

void best_folder_open(best_folder *self, const char *run_folder, const char *score_name,
                      double sign) {
  *self = (best_folder){run_folder, score_name, sign, {NAN}};
  char *place = path_join(run_folder, BEST_FOLDER),
       *replaced = path_join(run_folder, REPLACED_FOLDER);
  /* A kill between the two moves of an offer left only the old one. */
  if (!path_exists(place) && path_exists(replaced))
    rename(replaced, place);
  json_t *found = json_read(place, DESCRIPTION_FILE);
  json_int_t generation, round, cell;
  double score;
  if (json_unpack(found, "{s:F, s:I, s:I, s:I}", score_name, &score, "generation", &generation,
                  "round", &round, "cell", &cell) == 0)
    self->best = (best_evaluation){score, generation, round, cell};
  json_decref(found);
  free(place);
  free(replaced);
}

double best_folder_threshold(const best_folder *self, int64_t round) {
  double best = self->sign ? self->sign * self->best.score : INFINITY;
  return isnan(best) ? -INFINITY : self->best.round < round ? nextafter(best, INFINITY) : best;
}

void best_folder_discard(best_folder *self) {
  char *place = path_join(self->run_folder, BEST_FOLDER);
  tree_remove(place);
  free(place);
  self->best.score = NAN;
}

static bool is_better(const best_folder *self, const best_evaluation *offered) {
  const best_evaluation *best = &self->best;
  if (offered->score != best->score)
    return !(self->sign * offered->score < self->sign * best->score);
  return offered->round != best->round ? offered->round < best->round : offered->cell < best->cell;
}

static bool describe(const best_folder *self, const char *folder, const best_evaluation *offered,
                     error *err) {
  char *path = path_join(folder, DESCRIPTION_FILE);
  json_t *contents = json_pack("{s:f, s:I, s:I, s:I}", self->score_name, offered->score,
                               "generation", (json_int_t)offered->generation, "round",
                               (json_int_t)offered->round, "cell", (json_int_t)offered->cell);
  char *text = json_dumps(contents, 0);
  bool ok = file_replace(path, text, err);
  free(text);
  json_decref(contents);
  free(path);
  return ok;
}

bool best_folder_offer(best_folder *self, const char *folder, best_evaluation offered, error *err) {
  if (!self->sign || !is_better(self, &offered)) {
    tree_remove(folder);
    return true;
  }
  char *place = path_join(self->run_folder, BEST_FOLDER),
       *replaced = path_join(self->run_folder, REPLACED_FOLDER);
  tree_remove(replaced);
  bool ok = describe(self, folder, &offered, err) &&
            (!path_exists(place) || file_move(place, replaced, err)) &&
            file_move(folder, place, err);
  if (ok) {
    self->best = offered;
    tree_remove(replaced);
  }
  free(place);
  free(replaced);
  return ok;
}
