#include "path.h"

#include <ctype.h>
#include <string.h>

#include "outcome.h"

static void put_escaped(struct bytes *path, const char *text)
{
    for (; *text; text++) {
        if (isascii(*text) && (isalnum((unsigned char)*text) || strchr("-._~", *text)))
            bytes_putc(path, *text);
        else
            bytes_printf(path, "%%%02X", (unsigned char)*text);
    }
}

struct bytes path_of(const char *collection, const char *item)
{
    struct bytes path = {0};
    bytes_printf(&path, "/%s/", collection);
    put_escaped(&path, item);
    return path;
}

void path_add_query(struct bytes *path, const char *name, const char *value)
{
    bytes_putc(path, strchr(must_text(path), '?') ? '&' : '?');
    put_escaped(path, name);
    bytes_putc(path, '=');
    put_escaped(path, value);
}
