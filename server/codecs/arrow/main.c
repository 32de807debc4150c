#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/version.h"
#include "codecs/arrow/decode.h"
#include "codecs/arrow/describe.h"
#include "codecs/arrow/encode.h"

#define BASE_MEMORY (2 * GIB)

enum {
    MEMORY_PER_FILE_BYTE = 16, /* a compressed IPC batch is inflated whole */
    BASE_CPU_S = 600,
    FILE_BYTES_PER_CPU_S = 1 << 18,
};

static void lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, most);
        if (setrlimit(resource, &limit) == 0)
            return;
    }
    program_fail(ERROR_UNAVAILABLE, "clerkd-arrow cannot set its limits: %s", strerror(errno));
}

static void confine(uint64_t file_bytes)
{
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    lower_limit(RLIMIT_DATA, MIN(BASE_MEMORY + MEMORY_PER_FILE_BYTE * file_bytes, machine / 2));
    lower_limit(RLIMIT_CORE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    /* Should the machine run short all the same, this is the process to end. */
    FILE *score = fopen("/proc/self/oom_score_adj", "w");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
    /* Each batch takes what the last gave back, which fresh pages would make slow. */
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    mallopt(M_TRIM_THRESHOLD, 128 * MIB);
}

static _Noreturn void serve_file(bool is_parquet)
{
    struct stat status;
    void *data = MAP_FAILED;
    if (fstat(ARROW_FILE_FD, &status) == 0)
        data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, ARROW_FILE_FD, 0);
    if (data == MAP_FAILED)
        program_fail(ERROR_STORAGE, "cannot read the upload back: %s", strerror(errno));
    size_t size = (size_t)status.st_size;
    confine(size);
    lower_limit(RLIMIT_CPU, BASE_CPU_S + size / FILE_BYTES_PER_CPU_S);

    const struct library_file *file = library_open(data, size, is_parquet);
    for (;;) {
        struct arrow_request request;
        program_receive(&request, sizeof request);
        if (request.verb == ARROW_DESCRIBE)
            describe_file(file, request.max_rows);
        else
            decode_part(file, &request);
    }
}

int main(int count, char **arguments)
{
    if (count != 4 || strcmp(arguments[1], CLERKD_VERSION) != 0) {
        fputs("clerkd-arrow is started by clerkd " CLERKD_VERSION ", for Parquet and Arrow files\n",
              stderr);
        return ARROW_EXIT_UNUSABLE;
    }
    bool reads = strcmp(arguments[2], "read") == 0;
    bool is_parquet = strcmp(arguments[3], "Parquet") == 0;
    program_begin(arguments[3], reads);
    if (reads)
        serve_file(is_parquet);
    confine(0);
    encode_table(is_parquet);
    return fflush(stdout) != 0 || ferror(stdout);
}
