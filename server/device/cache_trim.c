/*
 * Keeps the cache folder to so many programs, by removing those that were used longest ago. It has
 * our own files in programs/, and PoCL's, which has no bound of its own: a folder AB/HASH for each
 * program, and the temporary files of builds that were killed.
 */
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "device/internal.h"

enum {
    IN_USE_S = 600, /* PoCL aborts if a program's folder goes while it compiles a kernel there */
    STALE_S = 3600
};

struct cache_entry {
    const char *path;
    double used_at;
};

/* PoCL touches a file in a program's folder each time that it loads it. */
static double last_use(const char *path)
{
    char mark[PATH_MAX];
    struct stat file;
    snprintf(mark, sizeof mark, "%s/last_accessed", path);
    if (stat(mark, &file) != 0 && stat(path, &file) != 0)
        return 0;
    return (double)file.st_mtim.tv_sec + (double)file.st_mtim.tv_nsec / 1e9;
}

static int compare_uses(const void *a, const void *b)
{
    const struct cache_entry *x = a, *y = b;
    return (x->used_at > y->used_at) - (x->used_at < y->used_at);
}

static int remove_one(const char *path, const struct stat *file, int type, struct FTW *place)
{
    (void)file, (void)type, (void)place;
    return remove(path);
}

/* The folder's own name is no pattern, whatever is in it. */
static void find(const char *folder, const char *pattern, glob_t *found)
{
    struct bytes whole = {0};
    for (const char *at = folder; *at; at++)
        bytes_printf(&whole, *at == '/' ? "%c" : "\\%c", *at);
    bytes_printf(&whole, "/%s", pattern);
    if (!whole.failed)
        glob(whole.data, GLOB_NOSORT | GLOB_BRACE, NULL, found);
    bytes_free(&whole);
}

void cache_trim(const char *folder, uint64_t most_programs)
{
    glob_t litter = {0}, programs = {0};
    find(folder, "tempfile_*", &litter);
    for (size_t i = 0; i < litter.gl_pathc; i++) {
        if (last_use(litter.gl_pathv[i]) < (double)time(NULL) - STALE_S)
            nftw(litter.gl_pathv[i], remove_one, 1, FTW_DEPTH | FTW_PHYS);
    }
    globfree(&litter);

    find(folder, "{programs,[A-P][A-P]}/*", &programs);
    size_t count = programs.gl_pathc;
    struct cache_entry *entries = count > most_programs ? calloc(count, sizeof *entries) : NULL;
    for (size_t i = 0; entries && i < count; i++)
        entries[i] = (struct cache_entry){programs.gl_pathv[i], last_use(programs.gl_pathv[i])};
    if (entries)
        qsort(entries, count, sizeof *entries, compare_uses);
    for (size_t i = 0; entries && i < count - most_programs; i++) {
        if (entries[i].used_at < (double)time(NULL) - IN_USE_S)
            nftw(entries[i].path, remove_one, 4, FTW_DEPTH | FTW_PHYS);
    }
    free(entries);
    globfree(&programs);
}
