/*
 * Preloaded into a daemon, this makes its disk and its device misbehave on cue, and traces its
 * writes, syncs and replies. faults.py holds the other end of the shared `struct script`.
 */
#include <CL/cl.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(function) ((typeof(function) *)dlsym(RTLD_NEXT, #function))

static struct script {
    atomic_long disk_countdown; /* the write or sync that takes this to 0 fails */
    atomic_long free_bytes;
    atomic_long allocation_countdown;
    atomic_long random_crashes, random_hangs; /* the kernel for random inputs does */
    atomic_long reads_differ;
    atomic_long no_platforms;
    atomic_long disk_kills; /* at the end of disk_countdown, the process dies instead */
    atomic_long builds, builds_wait;
    atomic_long columns_wait; /* a write to an array's file does */
} * script;
static const char *data_path;
static int trace_fd = -1;

__attribute__((constructor)) static void attach(void)
{
    const char *script_path = getenv("FAULTS_SCRIPT"), *trace_path = getenv("FAULTS_TRACE");
    data_path = getenv("FAULTS_DATA");
    if (!script_path || !trace_path || !data_path)
        abort();
    int fd = open(script_path, O_RDWR);
    script = mmap(NULL, sizeof *script, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    trace_fd = open(trace_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (script == MAP_FAILED || trace_fd < 0)
        abort();
}

/* The rest of the path of a file in the data folder, or NULL. */
static const char *data_file(int fd, char path[PATH_MAX])
{
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (!data_path || readlink(link, path, PATH_MAX - 1) < 0 ||
        strncmp(path, data_path, strlen(data_path)) != 0)
        return NULL;
    return path + strlen(data_path);
}

/* Traces an action on a file of the data folder. False for any other file. */
static bool is_data(int fd, const char *action)
{
    char path[PATH_MAX] = "";
    const char *file = data_file(fd, path);
    if (file)
        dprintf(trace_fd, "%s %s\n", action, file);
    return file;
}

static bool is_column(int fd)
{
    char path[PATH_MAX] = "";
    const char *file = data_file(fd, path);
    return file && strstr(file, "/columns/") == file;
}

static bool counts_down(atomic_long *countdown)
{
    return *countdown > 0 && --*countdown == 0;
}

static bool disk_fails(void)
{
    bool fails = counts_down(&script->disk_countdown);
    if (fails && script->disk_kills)
        raise(SIGKILL);
    return fails;
}

/* Charges the simulated disk for a file's new size. Gives an errno, or 0. */
static int resize(int fd, off_t size, bool may_shrink)
{
    struct stat file;
    long growth = fstat(fd, &file) == 0 ? size - file.st_size : 0;
    if (growth > 0 && growth > script->free_bytes)
        return ENOSPC;
    if (growth > 0 || may_shrink)
        script->free_bytes -= growth;
    return 0;
}

static int fail_with(int cause)
{
    errno = cause;
    return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    int cause = 0;
    while (is_column(fd) && script->columns_wait)
        usleep(1000);
    if (is_data(fd, "write"))
        cause = disk_fails() ? EIO : resize(fd, offset + (off_t)size, false);
    return cause ? fail_with(cause) : REAL(pwrite)(fd, data, size, offset);
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
    return pwrite(fd, data, size, offset);
}

int fsync(int fd)
{
    return is_data(fd, "sync") && disk_fails() ? fail_with(EIO) : REAL(fsync)(fd);
}

int fdatasync(int fd)
{
    return fsync(fd);
}

int posix_fallocate(int fd, off_t offset, off_t size)
{
    int cause = is_data(fd, "allocate") ? resize(fd, offset + size, false) : 0;
    return cause ? cause : REAL(posix_fallocate)(fd, offset, size);
}

int ftruncate(int fd, off_t size)
{
    int cause = is_data(fd, "truncate") ? resize(fd, size, true) : 0;
    return cause ? fail_with(cause) : REAL(ftruncate)(fd, size);
}

int unlinkat(int folder, const char *name, int flags)
{
    struct stat file;
    if (is_data(folder, "unlink") && fstatat(folder, name, &file, 0) == 0)
        script->free_bytes += file.st_size;
    return REAL(unlinkat)(folder, name, flags);
}

static void trace_reply(const void *data, size_t size)
{
    if (size > 12 && memcmp(data, "HTTP/1.1 ", 9) == 0)
        dprintf(trace_fd, "reply %.3s\n", (const char *)data + 9);
}

ssize_t send(int fd, const void *data, size_t size, int flags)
{
    trace_reply(data, size);
    return REAL(send)(fd, data, size, flags);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    if (message->msg_iovlen > 0)
        trace_reply(message->msg_iov->iov_base, message->msg_iov->iov_len);
    return REAL(sendmsg)(fd, message, flags);
}

cl_int clGetPlatformIDs(cl_uint capacity, cl_platform_id *platforms, cl_uint *count)
{
    return script->no_platforms ? CL_INVALID_PLATFORM
                                : REAL(clGetPlatformIDs)(capacity, platforms, count);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *status)
{
    if (!counts_down(&script->allocation_countdown))
        return REAL(clCreateBuffer)(context, flags, size, host, status);
    *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *context)
{
    script->builds++;
    while (script->builds_wait)
        usleep(1000);
    return REAL(clBuildProgram)(program, count, devices, options, notify, context);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    char name[128] = "";
    REAL(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    if (strcmp(name, "random_fill") == 0 && script->random_crashes)
        _exit(EXIT_FAILURE);
    while (strcmp(name, "random_fill") == 0 && script->random_hangs)
        pause();
    return REAL(clSetKernelArg)(kernel, index, size, value);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t size, void *data, cl_uint wait_count, const cl_event *wait_list,
                           cl_event *event)
{
    cl_int status = REAL(clEnqueueReadBuffer)(queue, buffer, blocks, offset, size, data, wait_count,
                                              wait_list, event);
    if (blocks && counts_down(&script->reads_differ))
        *(char *)data ^= 1;
    return status;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
