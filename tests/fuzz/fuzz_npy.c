/*
 * The input's first line is a .npy header, and the rest its data. The fuzzer would seldom get the
 * header's length right by chance, so that is filled in; the input is then tried without it too.
 */
#include <string.h>

#include "checks.h"
#include "codecs/npy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct ingest_option options[] = {
        {"dtype", "uint8"}, {"dtype", "int64"}, {"dtype", "float32"},  {"dtype", "text"},
        {"dtype", "bool"},  {"dtype", "date"},  {"dtype", "timestamp"}};
    const uint8_t *line_end = memchr(data, '\n', size);
    uint32_t header_length = (uint32_t)(line_end ? (size_t)(line_end + 1 - data) : size);
    struct bytes file = {0};
    bytes_append(&file, NPY_MAGIC "\2\0", 8);
    bytes_append(&file, &header_length, sizeof header_length);
    bytes_append(&file, data, size);
    check_upload(file.data, file.length, options, COUNT_OF(options), header_length % 8);

    bytes_resize(&file, strlen(NPY_MAGIC));
    bytes_append(&file, data, size);
    check_upload(file.data, file.length, NULL, 0, 0);
    bytes_free(&file);
    return 0;
}
