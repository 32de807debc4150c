/* A worker's message that decodes must encode to bytes that decode, and encode the same again. */
#include <string.h>

#include "checks.h"
#include "protocol/message.h"

static bool recode(const void *data, size_t size, struct bytes *encoded)
{
    struct error error;
    struct message message = {0};
    bytes_append(&message.received, data, size);
    bool decoded = message_decode(&message, &error);
    assert(!decoded || message_encode(&message, encoded, &error));
    message_free(&message);
    return decoded;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes first = {0}, second = {0};
    if (recode(data, size, &first)) {
        assert(recode(first.data, first.length, &second));
        assert(first.length == second.length && memcmp(first.data, second.data, first.length) == 0);
    }
    bytes_free(&first);
    bytes_free(&second);
    return 0;
}
