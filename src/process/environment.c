#include "process/environment.h"

#include "base/files.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* With these, a child that calls MPI_Init would take itself for this rank, and an mpirun would
 * spread over the whole allocation or place its ranks as dsml's were. The first prefix that fits
 * decides. */
static const struct {
  const char *prefix;
  bool kept;
} rules[] = {{"OMPI_ALLOW_", true},
             {"OMPI_MCA_orte_", false},
             {"OMPI_MCA_ess", false},
             {"OMPI_MCA_pmix", false},
             {"OMPI_MCA_initial_wdir", false},
             {"OMPI_MCA_num_procs", false},
             {"OMPI_MCA_shmem_RUNTIME", false},
             {"OMPI_MCA_hwloc_base_binding_policy", false},
             {"OMPI_MCA_hwloc_base_bind_to_", false},
             {"OMPI_MCA_hwloc_base_cpu_", false},
             {"OMPI_MCA_rmaps_base_oversubscribe", true},
             {"OMPI_MCA_rmaps_", false},
             {"OMPI_MCA_", true},
             {"OMPI_", false},
             {"ORTE_", false},
             {"PRTE_MCA_hwloc_default_", false},
             {"PRTE_MCA_", true},
             {"PRTE_", false},
             {"PMIX_", false},
             {"PMI_", false},
             {"HYDI_", false},
             {"MPI_LOCAL", false},
             {"MV2_COMM_WORLD_", false},
             {"PALS_", false},
             {"ALPS_APP_", false},
             {"DSML_MPI=", false},
             {"SLURM_CONF=", true},
             {"SLURM_CPUS_PER_TASK=", true},
             {"SLURM_JOB_ID=", true},
             {"SLURM_SUBMIT_DIR=", true},
             {"SLURM_TMPDIR=", true},
             {"SLURM_", false}};

/* Unless the user says otherwise. A library that counts the free cores would sum in another order
 * at another rank count, and a lone Open MPI program would need ssh. An mpirun that binds counts
 * from the node's first core, and one that does not stays on its rank's. */
static const char *const defaults[] = {
    "OMP_NUM_THREADS=1", "PYTHONHASHSEED=0", "OMPI_MCA_ess_singleton_isolated=1",
    "OMPI_MCA_hwloc_base_binding_policy=none", "PRTE_MCA_hwloc_default_binding_policy=none"};

static bool is_kept(const char *entry) {
  for (size_t i = 0; i < COUNT_OF(rules); i++)
    if (strncmp(entry, rules[i].prefix, strlen(rules[i].prefix)) == 0)
      return rules[i].kept;
  return true;
}

static void add_unless_set(word_list *entries, const char *entry) {
  size_t name_length = strcspn(entry, "=") + 1;
  for (size_t i = 0; i < entries->count; i++)
    if (strncmp(entries->items[i], entry, name_length) == 0)
      return;
  words_add(entries, text_copy(entry));
}

word_list environment_for_child(const char *temporary) {
  word_list entries = {0};
  if (temporary)
    words_add(&entries, text_format("TMPDIR=%s", temporary));
  /* So that an mpirun starts as many ranks as the evaluation has cores for, and no more. */
  const char *ranks = getenv("DSML_RANKS");
  if (ranks) {
    words_add(&entries, text_format("OMPI_MCA_orte_set_default_slots=%s", ranks));
    words_add(&entries, text_format("PRTE_MCA_prte_set_default_slots=%s", ranks));
  }
  for (char **entry = environ; *entry; entry++)
    if (is_kept(*entry))
      add_unless_set(&entries, *entry);
  for (size_t i = 0; i < COUNT_OF(defaults); i++)
    add_unless_set(&entries, defaults[i]);
  return entries;
}

/* Links stay as they are: a virtual environment's python is one. */
static char *program_in(const char *folder, const char *name) {
  char *whole = path_absolute(folder), *path = path_join(whole, name);
  free(whole);
  struct stat found;
  if (access(path, X_OK) == 0 && stat(path, &found) == 0) {
    if (S_ISREG(found.st_mode))
      return path;
    errno = EISDIR;
  }
  int cause = errno;
  free(path);
  errno = cause;
  return NULL;
}

char *program_find(const char *name, const char *folder) {
  const char *search = getenv("PATH");
  char *found = NULL;
  if (!strchr(name, '/')) {
    char *places = text_copy(search ? search : "/usr/bin:/bin"), *rest = places;
    for (const char *place; !found && (place = strsep(&rest, ":"));)
      found = program_in(*place ? place : ".", name);
    free(places);
  }
  return found ? found : program_in(folder, name);
}
