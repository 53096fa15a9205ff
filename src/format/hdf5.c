#include "format/hdf5.h"

#include "base/checksum.h"
#include "base/memory.h"

#include <errno.h>
#include <hdf5.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define VERSION_ATTRIBUTE "format_version"
#define CHECKSUM_ATTRIBUTE "crc32"
enum { COMPACT_BYTES = 1024, CHUNK_BYTES = 1 << 20 };

static hid_t native_type(dsml_type type) {
  const hid_t types[] = {[DSML_F64] = H5T_NATIVE_DOUBLE,
                         [DSML_F32] = H5T_NATIVE_FLOAT,
                         [DSML_I64] = H5T_NATIVE_INT64,
                         [DSML_I32] = H5T_NATIVE_INT32,
                         [DSML_U8] = H5T_NATIVE_UINT8};
  return types[type];
}

#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MINOR == 10)
#define HAS_LOCKING_PROPERTY
#else
/* Before main, since the environment is not safe to change once there are threads. */
__attribute__((constructor)) static void do_without_locks(void) {
  setenv("HDF5_USE_FILE_LOCKING", "FALSE", false);
}
#endif

#ifdef H5_HAVE_PARALLEL
/* Started after MPI, it would have MPI_Finalize run the handler that H5dont_atexit is to avoid. */
__attribute__((constructor)) static void start_before_mpi(void) {
  H5dont_atexit();
  H5open();
}
#endif

static hid_t access_properties(void) {
  /* After a failed close, HDF5's own handler crashes at exit. */
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  /* The 1.10 format is the first to checksum all of its metadata. */
#if H5_VERSION_GE(1, 10, 2)
  H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
#else
  H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST);
#endif
#ifdef HAS_LOCKING_PROPERTY
  /* No file is ever changed in place, so locks could only let a reader stop a run. */
  H5Pset_file_locking(access, false, true);
#endif
  return access;
}

/* A small array sits in its header, which has a checksum; a large one is in chunks with theirs. */
static hid_t layout_of(const array *item, int rank, size_t element_bytes) {
  hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_obj_track_times(layout, false);
  size_t bytes = shape_count(item->rank, item->shape) * type_size(item->type);
  if (bytes && bytes <= COMPACT_BYTES) {
    H5Pset_layout(layout, H5D_COMPACT);
  } else if (bytes) {
    hsize_t chunk[ARRAY_MAX_RANK];
    size_t room = larger(CHUNK_BYTES / element_bytes, 1);
    for (int axis = rank - 1; axis >= 0; axis--) {
      size_t length = item->shape[axis], parts = (length + room - 1) / room;
      chunk[axis] = (length + parts - 1) / parts;
      room = larger(room / chunk[axis], 1);
    }
    H5Pset_chunk(layout, rank, chunk);
    H5Pset_fletcher32(layout);
  }
  return layout;
}

static bool write_attribute(hid_t object, const char *name, hid_t type, const void *data) {
  hid_t space = H5Screate(H5S_SCALAR);
  hid_t item = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
  bool ok = item >= 0 && H5Awrite(item, type, data) >= 0;
  ok = item >= 0 && H5Aclose(item) >= 0 && ok;
  H5Sclose(space);
  return ok;
}

/* Of fixed length, because strings of variable length lie in a heap that has no checksum. */
static hid_t text_type(size_t size) {
  hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, size);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

static bool write_array(hid_t file, hid_t links, const array *item) {
  hsize_t shape[ARRAY_MAX_RANK];
  for (int axis = 0; axis < item->rank; axis++)
    shape[axis] = item->shape[axis];
  int rank = item->rank - item->is_text;
  hid_t type = item->is_text ? text_type(item->shape[1]) : H5Tcopy(native_type(item->type));
  hid_t space = H5Screate_simple(rank, shape, NULL),
        layout = layout_of(item, rank, H5Tget_size(type));
  hid_t dataset = H5Dcreate2(file, item->name, type, space, links, layout, H5P_DEFAULT);
  bool ok = dataset >= 0;
  size_t bytes = shape_count(item->rank, item->shape) * type_size(item->type);
  if (ok && bytes)
    ok = H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, item->data) >= 0;
  /* A chunk's own checksum is 0 if all of it is, so it misses a stretch that a crash has zeroed. */
  if (ok && bytes > COMPACT_BYTES)
    ok = write_attribute(dataset, CHECKSUM_ATTRIBUTE, H5T_NATIVE_UINT32,
                         &(uint32_t){bytes_checksum(item->data, bytes)});
  ok = dataset >= 0 && H5Dclose(dataset) >= 0 && ok;
  H5Pclose(layout);
  H5Tclose(type);
  H5Sclose(space);
  return ok;
}

static bool write_text(hid_t file, const attribute *item) {
  hid_t type = text_type(strlen(item->text) + 1);
  bool ok = write_attribute(file, item->name, type, item->text);
  H5Tclose(type);
  return ok;
}

bool hdf5_write(const char *path, const archive *contents, error *err) {
  hid_t access = access_properties(), links = H5Pcreate(H5P_LINK_CREATE);
  H5Pset_create_intermediate_group(links, true);
  H5Pset_char_encoding(links, H5T_CSET_UTF8);
  errno = 0;
  hid_t file = H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, access);
  const int version = FORMAT_VERSION;
  bool ok = file >= 0 && write_attribute(file, VERSION_ATTRIBUTE, H5T_NATIVE_INT, &version);
  if (ok)
    errno = 0;
  for (size_t i = 0; ok && i < contents->attribute_count; i++)
    ok = write_text(file, &contents->attributes[i]);
  for (size_t i = 0; ok && i < contents->count; i++)
    ok = write_array(file, links, &contents->arrays[i]);
#if H5_VERSION_GE(1, 14, 0) || (H5_VERSION_GE(1, 10, 8) && H5_VERS_MINOR == 10)
  ok = file >= 0 && H5Fclose(file) >= 0 && ok;
#else
  /* These may crash in closing a file that they cannot flush, so it is left open. */
  ok = ok && H5Fflush(file, H5F_SCOPE_LOCAL) >= 0 && H5Fclose(file) >= 0;
#endif
  int cause = errno;
  H5Pclose(links);
  H5Pclose(access);
  return ok || FAIL(err, STATUS_FAILED, "%s: cannot write: %s", path,
                    cause ? strerror(cause) : "HDF5 refused");
}

typedef struct {
  archive *contents;
  double room; /* nothing is compressed, so the arrays cannot outweigh the file */
  const char *prefix;
} reading;

static bool passes_checksum(hid_t dataset, const void *data, size_t bytes) {
  if (H5Aexists(dataset, CHECKSUM_ATTRIBUTE) == 0)
    return true;
  uint32_t stored = 0;
  hid_t item = H5Aopen(dataset, CHECKSUM_ATTRIBUTE, H5P_DEFAULT), space = H5Aget_space(item);
  bool ok = H5Sget_simple_extent_npoints(space) == 1 &&
            H5Aread(item, H5T_NATIVE_UINT32, &stored) >= 0 && stored == bytes_checksum(data, bytes);
  H5Sclose(space);
  H5Aclose(item);
  return ok;
}

static bool read_array(hid_t dataset, const char *name, reading *into) {
  hid_t space = H5Dget_space(dataset), stored = H5Dget_type(dataset);
  hid_t native = H5Tget_native_type(stored, H5T_DIR_ASCEND);
  int type = DSML_U8, rank = H5Sget_simple_extent_ndims(space);
  bool is_text = rank == 1 && H5Tget_class(stored) == H5T_STRING && !H5Tis_variable_str(stored);
  while (!is_text && type >= 0 && H5Tequal(native, native_type((dsml_type)type)) <= 0)
    type--;
  bool ok = rank >= 0;
  /* What a user added with other types or shapes is none of ours. */
  if (ok && type >= 0 && rank <= ARRAY_MAX_RANK && H5Sget_simple_extent_type(space) != H5S_NULL) {
    hsize_t extent[ARRAY_MAX_RANK];
    size_t shape[ARRAY_MAX_RANK];
    double bytes = (double)type_size((dsml_type)type);
    H5Sget_simple_extent_dims(space, extent, NULL);
    if (is_text)
      extent[rank++] = H5Tget_size(native);
    for (int axis = 0; axis < rank; axis++)
      bytes *= (double)(shape[axis] = extent[axis]);
    into->room -= bytes;
    ok = into->room >= 0;
    void *data = ok ? archive_add(into->contents, name, (dsml_type)type, rank, shape) : NULL;
    if (ok)
      into->contents->arrays[into->contents->count - 1].is_text = is_text;
    if (ok && bytes > 0)
      ok = H5Dread(dataset, native, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0 &&
           passes_checksum(dataset, data, (size_t)bytes);
  }
  H5Tclose(native);
  H5Tclose(stored);
  H5Sclose(space);
  return ok;
}

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *into) {
  const char *prefix = ((reading *)into)->prefix;
  if (link->type != H5L_TYPE_HARD || strncmp(name, prefix, strlen(prefix)) != 0)
    return 0;
  hid_t object = H5Oopen(root, name, H5P_DEFAULT);
  bool ok = object >= 0 && (H5Iget_type(object) != H5I_DATASET || read_array(object, name, into));
  H5Oclose(object);
  return ok ? 0 : -1;
}

static herr_t visit_attribute(hid_t root, const char *name, const H5A_info_t *info, void *context) {
  reading *into = context;
  hid_t item = H5Aopen(root, name, H5P_DEFAULT), type = H5Aget_type(item);
  hid_t space = H5Aget_space(item);
  bool ok = item >= 0, single = H5Sget_simple_extent_npoints(space) == 1;
  if (ok && single && strcmp(name, VERSION_ATTRIBUTE) == 0) {
    ok = H5Aread(item, H5T_NATIVE_INT, &into->contents->format) >= 0;
  } else if (ok && single && H5Tget_class(type) == H5T_STRING && !H5Tis_variable_str(type)) {
    char *text = allocate(H5Tget_size(type) + 1, 1);
    ok = H5Aread(item, type, text) >= 0;
    archive_set_text(into->contents, name, text);
    free(text);
  }
  H5Sclose(space);
  H5Tclose(type);
  H5Aclose(item);
  return ok ? 0 : -1;
}

bool hdf5_read_part(const char *path, const char *prefix, archive *contents, error *err) {
  *contents = (archive){.loading = true};
  struct stat found;
  if (access(path, R_OK) != 0 || stat(path, &found) != 0)
    return FAIL(err, STATUS_USAGE, "%s: %s", path, strerror(errno));
  reading into = {contents, (double)found.st_size, prefix};
  hid_t properties = access_properties(), file = H5Fopen(path, H5F_ACC_RDONLY, properties);
  bool ok = file >= 0 &&
            H5Aiterate2(file, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_attribute, &into) >= 0 &&
            contents->format > 0 && contents->format <= FORMAT_VERSION &&
            H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &into) >= 0;
  H5Fclose(file);
  H5Pclose(properties);
  if (ok)
    return true;
  int version = contents->format;
  archive_destroy(contents);
  if (version > FORMAT_VERSION)
    return FAIL(err, STATUS_USAGE, "%s has format version %d, and this dsml reads up to %d", path,
                version, FORMAT_VERSION);
  return FAIL(err, STATUS_FAILED, "%s is damaged: %s", path,
              file < 0 ? "it is cut short or is not HDF5"
                       : "a part is missing or fails its checksum");
}

bool hdf5_is_thread_safe(void) {
  hbool_t is_safe = false;
  return H5is_library_threadsafe(&is_safe) >= 0 && is_safe;
}
