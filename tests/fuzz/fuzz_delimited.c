/*
 * Delimited text, and whatever else an upload turns out to be. The last byte picks an option,
 * and the size of the blocks that are read ahead.
 */
#include <stdlib.h>

#include "checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct ingest_option options[] = {
        {"header", "true"},        {"header", "false"},    {"decimal", "comma"},
        {"decimal", "point"},      {"delimiter", "none"},  {"delimiter", "space"},
        {"delimiter", "comma"},    {"quotes", "false"},    {"comments", "true"},
        {"comments", "false"},     {"skip", "1"},          {"dtype", "int16"},
        {"dtype", "float32"},      {"dtype.2", "text"},    {"encoding", "utf-16be"},
        {"encoding", "shift_jis"}, {"dtype.1", "int8"},    {"dtype", "bool"},
        {"dtype.2", "date"},       {"dtype", "timestamp"}, {"dates", "mdy"},
    };
    if (size == 0)
        return 0;
    setenv("CLERKD_CSV_BLOCK", data[size - 1] & 32 ? "0" : "150", true);
    check_upload(data, size - 1, options, COUNT_OF(options), (data[size - 1] ^ 16) % 32);
    return 0;
}
