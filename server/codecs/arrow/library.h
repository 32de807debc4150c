/* Apache Arrow's libraries, behind its C stream interface. Nothing here returns on a failure. */
#pragma once

#include <arrow/c/abi.h>
#include <stdbool.h>
#include <stddef.h>

struct library_file;

/* The bytes must stay. Without `is_parquet` they are Arrow IPC, as a file or a stream. */
struct library_file *library_open(const void *data, size_t size, bool is_parquet);
/* Whether it is files end to end. Arrow would read the first one's rows by the last one's footer.
 */
bool library_is_joined(const struct library_file *file);
void library_schema(const struct library_file *file, struct ArrowSchema *schema);
/* Negative if the file does not say. */
int64_t library_rows(const struct library_file *file);
/* Parquet's row groups. IPC is one part. */
int library_parts(const struct library_file *file);
/*
 * Some fields of a part, in ascending order. Text may come as a dictionary where the schema has
 * none. Each batch has been validated, but for the range of a dictionary's indices.
 */
void library_read(const struct library_file *file, int part, const int *fields, size_t count,
                  struct ArrowArrayStream *stream);

/* Writes Parquet, or an IPC stream, to the standard output. */
void library_write(struct ArrowArrayStream *stream, bool is_parquet);

enum library_fault {
    LIBRARY_DAMAGED,
    LIBRARY_ENCRYPTED,
    LIBRARY_UNSUPPORTED,
    LIBRARY_OUT_OF_MEMORY
};

/* The caller defines it. No destructor runs after it, so none can put a footer on half a file. */
__attribute__((noreturn)) void library_fail(enum library_fault fault, const char *detail);
