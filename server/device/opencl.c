/* OpenCL's status codes, and getting the loader to see every driver. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "device/internal.h"

#define SYSTEM_VENDORS "/etc/OpenCL/vendors"
#define NVIDIA_LIBRARY "libnvidia-opencl.so.1"

bool opencl_check(cl_int status, const char *action, struct error *error)
{
    if (status == CL_SUCCESS)
        return true;
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY)
        return error_set(error, ERROR_DEVICE_MEMORY,
                         "cannot %s: the device is out of memory; other programs may hold it",
                         action);
    return error_set(error, ERROR_DEVICE, "cannot %s: OpenCL error %d", action, status);
}

static bool write_vendor(int folder, const char *name, const char *library)
{
    struct error ignored;
    int fd = openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    bool ok = file_write_at(fd, library, strlen(library), 0, &ignored);
    return close(fd) == 0 && ok;
}

/* Fills a folder with NVIDIA's driver and the system's others. */
static bool write_vendors(int folder)
{
    bool ok = write_vendor(folder, "nvidia.icd", NVIDIA_LIBRARY "\n");
    char **names = file_list(AT_FDCWD, SYSTEM_VENDORS);
    for (char **name = names; ok && name && *name; name++) {
        char path[PATH_MAX];
        struct bytes library = {0};
        struct error ignored;
        snprintf(path, sizeof path, SYSTEM_VENDORS "/%s", *name);
        if (file_slurp(AT_FDCWD, path, &library, &ignored) && !strstr(library.data, "nvidia"))
            ok = write_vendor(folder, *name, library.data);
        bytes_free(&library);
    }
    free(names);
    return ok;
}

/* The loader reads its folder once, so a temporary one will do. */
static bool load_with_nvidia(const char *scratch_path)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/vendors-XXXXXX", scratch_path);
    int folder = mkdtemp(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder < 0)
        return false;
    cl_uint count;
    bool ok = write_vendors(folder);
    if (ok)
        ok = setenv("OCL_ICD_VENDORS", path, 1) == 0;
    if (ok)
        ok = clGetPlatformIDs(0, NULL, &count) == CL_SUCCESS;
    char **names = file_list(folder, ".");
    for (char **name = names; name && *name; name++)
        unlinkat(folder, *name, 0);
    free(names);
    close(folder);
    rmdir(path);
    return ok;
}

void opencl_load_drivers(const char *scratch_path)
{
    /* PoCL offers no device if it cannot make its cache, and would hide our divisions by zero. */
    setenv("POCL_CACHE_DIR", scratch_path, 0);
    setenv("POCL_SIGFPE_HANDLER", "0", 0);

    /* Containers often have NVIDIA's library without the file that registers it. */
    if (getenv("OCL_ICD_VENDORS") || !dlopen(NVIDIA_LIBRARY, RTLD_LAZY))
        return;
    if (!load_with_nvidia(scratch_path))
        log_warning("found " NVIDIA_LIBRARY " but could not register it through %s", scratch_path);
}
