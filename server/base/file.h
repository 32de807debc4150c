/* Whole reads and writes, which the system calls do not promise. */
#pragma once

#include "base/bytes.h"

bool file_write_at(int fd, const void *data, size_t length, uint64_t offset, struct error *error);
/* A file that ends early is an error. */
bool file_read_at(int fd, void *data, size_t length, uint64_t offset, struct error *error);
bool file_sync(int fd, struct error *error);

/* Appends a whole file. `folder` is a descriptor or AT_FDCWD. */
bool file_slurp(int folder, const char *path, struct bytes *out, struct error *error);
/* The same into an empty `out`, without a BOM, and with every line end as \n. */
bool file_slurp_text(const char *path, struct bytes *out, struct error *error);
/* As `mkdir -p`, private to the owner and synced. Returns a descriptor, or -1. */
int file_make_folder(const char *path, struct error *error);
/* The names in a folder, without . and .., then NULL. One free() frees all. NULL sets errno. */
char **file_list(int folder, const char *path);
