#include "protocol/wire.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#define EMPTY_TEXT_BYTES (sizeof(uint32_t) + 1)

struct wire_block {
    struct wire_block *next;
    alignas(max_align_t) char items[];
};

static const char *consume(struct wire *wire, uint64_t size)
{
    if (wire->failed || size > (uint64_t)(wire->end - wire->at)) {
        wire->failed = true;
        return NULL;
    }
    wire->at += size;
    return wire->at - size;
}

void wire_raw(struct wire *wire, void *value, size_t size)
{
    if (wire->out) {
        bytes_append(wire->out, value, size);
        return;
    }
    const char *source = consume(wire, size);
    if (source)
        memcpy(value, source, size);
}

unsigned wire_choice(struct wire *wire, unsigned value, unsigned count)
{
    uint8_t byte = (uint8_t)value;
    wire_field(wire, byte);
    wire->failed |= byte >= count;
    return wire->failed ? 0 : byte;
}

void wire_bool(struct wire *wire, bool *value)
{
    bool travelled = wire_choice(wire, *value, 2);
    if (!wire->out)
        *value = travelled;
}

void wire_span(struct wire *wire, struct span *span)
{
    uint32_t length = (uint32_t)span->length;
    wire->failed |= length != span->length;
    wire_field(wire, length);
    if (wire->out) {
        bytes_append(wire->out, span->data, length);
        bytes_putc(wire->out, '\0');
        return;
    }
    const char *data = consume(wire, (uint64_t)length + 1);
    wire->failed |= data && data[length] != '\0';
    *span = wire->failed ? (struct span){"", 0} : (struct span){data, length};
}

void wire_string(struct wire *wire, const char **string)
{
    struct span span = {*string, *string ? strlen(*string) : 0};
    wire_span(wire, &span);
    if (!wire->out)
        *string = span.data;
}

void wire_chars(struct wire *wire, char *chars, size_t capacity)
{
    struct span span = {chars, strlen(chars)};
    wire_span(wire, &span);
    wire->failed |= span.length >= capacity;
    if (!wire->out && !wire->failed)
        memcpy(chars, span.data, span.length + 1);
}

void *wire_list(struct wire *wire, void *items, uint32_t *count, size_t item_size)
{
    wire_raw(wire, count, sizeof *count);
    if (wire->out || *count == 0)
        return items;
    /* The smallest item is two empty texts, which bounds what a false count can allocate. */
    bool plausible =
        !wire->failed && *count <= (size_t)(wire->end - wire->at) / (2 * EMPTY_TEXT_BYTES);
    struct wire_block *block = plausible ? calloc(1, sizeof *block + *count * item_size) : NULL;
    if (!block) {
        wire->failed = true;
        *count = 0;
        return NULL;
    }
    block->next = wire->blocks;
    wire->blocks = block;
    return block->items;
}

void wire_free(struct wire *wire)
{
    while (wire->blocks) {
        struct wire_block *block = wire->blocks;
        wire->blocks = block->next;
        free(block);
    }
}
