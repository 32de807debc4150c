/* Built programs on disk. A file is a hash of the binary, then the binary, so torn ones show. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "device/internal.h"

enum {
    MAX_FILES = 1024,
    HASH_BYTES = sizeof(uint64_t)
};

static cl_program build_from(struct device *device, const struct bytes *file)
{
    const unsigned char *binary = (unsigned char *)file->data + HASH_BYTES;
    size_t size = file->length - HASH_BYTES;
    uint64_t hash = XXH3_64bits(binary, size);
    if (memcmp(file->data, &hash, HASH_BYTES) != 0)
        return NULL;
    cl_program program =
        clCreateProgramWithBinary(device->context, 1, &device->id, &size, &binary, NULL, NULL);
    if (!program || clBuildProgram(program, 1, &device->id, "", NULL, NULL) == CL_SUCCESS)
        return program;
    clReleaseProgram(program);
    return NULL;
}

cl_program binary_load(struct device *device, const char *name)
{
    struct bytes file = {0};
    struct error ignored;
    cl_program program = NULL;
    if (device->cache_folder >= 0 && file_slurp(device->cache_folder, name, &file, &ignored) &&
        file.length > HASH_BYTES)
        program = build_from(device, &file);
    bytes_free(&file);
    return program;
}

static void remove_oldest_if_full(int folder)
{
    char **names = file_list(folder, ".");
    size_t count = 0;
    while (names && names[count])
        count++;
    const char *oldest = NULL;
    time_t oldest_time = 0;
    for (size_t i = 0; i < count && count > MAX_FILES; i++) {
        struct stat file;
        if (fstatat(folder, names[i], &file, 0) != 0 || !S_ISREG(file.st_mode))
            continue;
        if (!oldest || file.st_atime < oldest_time) {
            oldest = names[i];
            oldest_time = file.st_atime;
        }
    }
    if (oldest)
        unlinkat(folder, oldest, 0);
    free(names);
}

static void write_file(int folder, const char *name, const void *data, size_t size)
{
    struct error ignored;
    int fd = openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    if (!file_write_at(fd, data, size, 0, &ignored))
        unlinkat(folder, name, 0);
    close(fd);
}

void binary_save(struct device *device, const char *name, cl_program program)
{
    size_t size;
    if (device->cache_folder < 0 ||
        clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) != CL_SUCCESS)
        return;
    unsigned char *file = malloc(HASH_BYTES + size);
    if (!file)
        return;
    unsigned char *binary = file + HASH_BYTES;
    if (clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) ==
        CL_SUCCESS) {
        uint64_t hash = XXH3_64bits(binary, size);
        memcpy(file, &hash, HASH_BYTES);
        remove_oldest_if_full(device->cache_folder);
        write_file(device->cache_folder, name, file, HASH_BYTES + size);
    }
    free(file);
}
