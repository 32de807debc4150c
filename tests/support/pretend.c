/*
 * Preloaded, this makes the machine look like another.
 *
 *     PRETEND_ROOT    a folder whose sys/bus/pci/devices and dev stand in for the real ones
 *     PRETEND_DEVICE  PoCL's plain device becomes an NVIDIA GPU that lacks this: "atomics", "1.2",
 *                     "float64" or "nothing"
 */
#include <CL/cl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((typeof(function) *)dlsym(RTLD_NEXT, #function))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = creates ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);

    char moved[PATH_MAX];
    const char *root = getenv("PRETEND_ROOT");
    bool is_hardware = strcmp(path, "/sys/bus/pci/devices") == 0 || strncmp(path, "/dev", 4) == 0;
    if (root && flags & O_DIRECTORY && is_hardware) {
        snprintf(moved, sizeof moved, "%s%s", root, path);
        path = moved;
    }
    return REAL(open)(path, flags, mode);
}

static bool is_plain(cl_device_id id)
{
    char name[1024] = "";
    REAL(clGetDeviceInfo)(id, CL_DEVICE_NAME, sizeof name, name, NULL);
    return strncmp(name, "basic", 5) == 0 || strncmp(name, "cpu-minimal", 11) == 0;
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info what, size_t size, void *value,
                       size_t *written)
{
    cl_int status = REAL(clGetDeviceInfo)(id, what, size, value, written);
    const char *lack = getenv("PRETEND_DEVICE");
    if (status != CL_SUCCESS || !value || !lack || !is_plain(id))
        return status;
    if (what == CL_DEVICE_NAME)
        snprintf(value, size, "Pretend <GPU>");
    else if (what == CL_DEVICE_TYPE)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    else if (what == CL_DEVICE_VENDOR_ID)
        *(cl_uint *)value = 0x10DE;
    else if (what == CL_DEVICE_EXTENSIONS && strcmp(lack, "atomics") == 0)
        snprintf(value, size, "cl_khr_fp64 cl_khr_int64_base_atomics");
    else if (what == CL_DEVICE_VERSION && strcmp(lack, "1.2") == 0)
        snprintf(value, size, "OpenCL 1.1 Mesa 22.3.6");
    else if (what == CL_DEVICE_DOUBLE_FP_CONFIG && strcmp(lack, "float64") == 0)
        *(cl_device_fp_config *)value = 0;
    return status;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
