#include "column/reference.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

enum {
    MAX_NAME_BYTES = 200
};

bool reference_parse_id(const char *text, size_t length, const char *prefix, int64_t *id)
{
    size_t start = strlen(prefix);
    if (length <= start || strncmp(text, prefix, start) != 0 ||
        strspn(text + start, "0123456789") != length - start)
        return false;
    *id = strtoll(text + start, NULL, 10);
    return true;
}

bool reference_check_name(const char *name, struct error *error)
{
    size_t length = strlen(name);
    int64_t id;
    if (length == 0 || length > MAX_NAME_BYTES || !utf8_valid(name, length))
        return error_invalid(error, "name", "a name must be 1 to %d bytes of UTF-8",
                             MAX_NAME_BYTES);
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        bool control = *at < ' ' || *at == 0x7F || (at[0] == 0xC2 && at[1] < 0xA0);
        if (control || *at == ':' || *at == '/')
            return error_invalid(error, "name",
                                 "a name cannot hold ':', '/' or control characters");
    }
    if (reference_parse_id(name, length, "arr_", &id) ||
        reference_parse_id(name, length, "job_", &id))
        return error_invalid(error, "name", "%s looks like an id; choose another name", name);
    return true;
}
