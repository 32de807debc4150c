/*
 * What an expression's function reads from the device: a slot for each constant, in the order of
 * the nodes, and after every expression's slots, the tables for comparing two columns of text.
 *
 * Text is compared by its rank in one column's sorted dictionary. Word number i has rank 2i, and a
 * text that the dictionary lacks has the odd rank between its neighbours'. A table holds the rank
 * of each word of the other column, and the comparison's slot says where the table starts.
 */
#include <string.h>

#include "ops/expression/tree.h"

static int compare_word(const struct dictionary *dictionary, uint32_t code, const char *text,
                        size_t length)
{
    size_t own_length;
    const char *word = dictionary_word(dictionary, code, &own_length);
    int order = memcmp(word, text, MIN(own_length, length));
    return order ? order : (own_length > length) - (own_length < length);
}

/* The words before number `low` must precede the text. The search gallops from there. */
static int64_t rank_in(const struct dictionary *dictionary, uint32_t low, const char *text,
                       size_t length)
{
    for (uint32_t start = low, high = dictionary->count; low < high;) {
        uint32_t probe = low + MIN(low - start, (high - low) / 2);
        int order = compare_word(dictionary, probe, text, length);
        if (order == 0)
            return 2 * (int64_t)probe;
        if (order < 0)
            low = probe + 1;
        else
            high = probe;
    }
    return 2 * (int64_t)low - 1;
}

static void append_table(struct run *run, const struct node *comparison, struct bytes *tables)
{
    const struct dictionary *left = input_dictionary(run, comparison->operands[0]->words);
    const struct dictionary *right = input_dictionary(run, comparison->operands[1]->words);
    int64_t rank = -1;
    for (uint32_t code = 0; left && right && code < right->count; code++) {
        size_t length;
        const char *word = dictionary_word(right, code, &length);
        rank = rank_in(left, (uint32_t)((rank + 1) / 2), word, length);
        bytes_append(tables, &rank, sizeof rank);
    }
}

static union scalar constant_value(struct run *run, const struct expression *expression,
                                   const struct node *node)
{
    union scalar value = node->number.value;
    if (node->operation == OP_QUOTED && node->dtype == DTYPE_TEXT) {
        const struct dictionary *dictionary = input_dictionary(run, node->words);
        struct bytes text = {0};
        expression_unquote(expression, node->span, &text);
        if (dictionary && bytes_check(&text, &run->error))
            value.i = rank_in(dictionary, 0, text.data, text.length);
        bytes_free(&text);
    }
    return value;
}

struct buffer *expression_constants(struct run *run, struct expression *const *expressions,
                                    size_t count)
{
    size_t each = expressions[0]->constant_count;
    struct bytes slots = {0}, tables = {0};
    for (size_t i = 0; i < count; i++) {
        const struct expression *expression = expressions[i];
        for (const struct node *node = expression->nodes;
             node < expression->nodes + expression->count; node++) {
            union scalar slot = {.u = (count - i) * each + tables.length / sizeof slot};
            if (node->translates)
                append_table(run, node, &tables);
            else if (operation_is_constant(node->operation))
                slot = constant_value(run, expression, node);
            else
                continue;
            bytes_append(&slots, &slot, sizeof slot);
        }
    }
    struct buffer *buffer = NULL;
    if (run_ok(run) && bytes_check(&slots, &run->error) && bytes_check(&tables, &run->error)) {
        buffer = run_alloc(run, slots.length + tables.length);
        run_write(run, buffer, 0, slots.length, slots.data);
        run_write(run, buffer, slots.length, tables.length, tables.data);
    }
    bytes_free(&slots);
    bytes_free(&tables);
    return buffer;
}
