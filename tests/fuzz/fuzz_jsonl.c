/* The input is an upload of JSON Lines. Its length chooses a type for one column, or none. */
#include "checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct ingest_option options[] = {
        {"dtype.1", "int8"}, {"dtype.1", "float32"},   {"dtype.1", "text"}, {"dtype.1", "bool"},
        {"dtype.1", "date"}, {"dtype.1", "timestamp"}, {"format", "jsonl"}};
    check_upload(data, size, options, COUNT_OF(options), size % 8);
    return 0;
}
