/*
 * What an expression's function reads from the device: the slots of its nodes, in order, and after
 * every expression's slots, tables with an entry for each word of some text. A table's slot says
 * where it starts. So whatever is asked of text is worked out here, once for each word.
 *
 * Text is compared by its rank in one side's sorted dictionary. Word number i has rank 2i, and a
 * text that the dictionary lacks has the odd rank between its neighbours'. A choice between two
 * texts has the union of their words, and a table of new codes for each.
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

struct packing {
    struct run *run;
    struct bytes slots, tables;
    size_t slots_left; /* from the current expression's first, to the last of all */
};

static void merge_words(struct run *run, const struct dictionary *a, const struct dictionary *b,
                        struct dictionary *merged)
{
    uint32_t *codes = a && b ? run_host_alloc(run, 1UL + a->count + b->count, sizeof *codes) : NULL;
    if (codes)
        dictionary_merge(a, b, merged, codes, codes + a->count, &run->error);
}

static const struct dictionary *words_of(struct run *run, struct expression *expression,
                                         struct node *node)
{
    static const uint64_t start;
    static const struct dictionary none = {0, &start, ""};
    if (operation_is_variable(node->operation) && node->origin)
        return expression_words(run, node->origin);
    if (operation_is_variable(node->operation))
        return node->input->info.rows > 0 ? input_dictionary(run, node->input) : &none;
    if (!node->words.starts && node->operation == OP_QUOTED) {
        struct bytes text = {0};
        expression_unquote(expression, node->span, &text);
        struct dictionary one = {1, (uint64_t[]){0, text.length}, text.data};
        if (run_ok(run) && bytes_check(&text, &run->error))
            merge_words(run, &one, &one, &node->words);
        bytes_free(&text);
    } else if (!node->words.starts) {
        merge_words(run, words_of(run, expression, node->operands[0]),
                    words_of(run, expression, node->operands[1]), &node->words);
    }
    return run_ok(run) ? &node->words : NULL;
}

const struct dictionary *expression_words(struct run *run, struct expression *expression)
{
    return words_of(run, expression, &expression->nodes[expression->count - 1]);
}

static void append(struct bytes *bytes, int64_t value)
{
    bytes_append(bytes, &value, sizeof value);
}

/* A missing text has the code 0, even if there are no words, so each table has an entry. */
static void begin_table(struct packing *packing, const struct dictionary *words)
{
    append(&packing->slots, (int64_t)(packing->slots_left + packing->tables.length / 8));
    if (words->count == 0)
        append(&packing->tables, 0);
}

static void pack_ranks(struct packing *packing, const struct dictionary *words,
                       const struct dictionary *among, int64_t divisor)
{
    int64_t rank = -1;
    begin_table(packing, words);
    for (uint32_t code = 0; code < words->count; code++) {
        size_t length;
        const char *word = dictionary_word(words, code, &length);
        rank = rank_in(among, (uint32_t)((rank + 1) / 2), word, length);
        append(&packing->tables, rank / divisor);
    }
}

static void pack_comparison(struct packing *packing, const struct node *node,
                            const struct dictionary *a, const struct dictionary *b)
{
    if (node->operands[0]->operation == OP_QUOTED)
        append(&packing->slots, rank_in(b, 0, a->text, a->starts[1]));
    else if (node->operands[1]->operation == OP_QUOTED)
        append(&packing->slots, rank_in(a, 0, b->text, b->starts[1]));
    else
        pack_ranks(packing, b, a, 1);
}

static void pack_search(struct packing *packing, const struct node *node,
                        const struct dictionary *words, const struct dictionary *quoted)
{
    size_t wanted = quoted->starts[1], length;
    begin_table(packing, words);
    for (uint32_t code = 0; code < words->count; code++) {
        const char *word = dictionary_word(words, code, &length);
        size_t searched = node->operation == OP_STARTSWITH ? MIN(length, wanted) : length;
        append(&packing->tables, wanted == 0 || memmem(word, searched, quoted->text, wanted));
    }
}

static void pack_text(struct packing *packing, struct expression *expression, struct node *node)
{
    struct run *run = packing->run;
    struct node *last = node->operands[operation_arity(node->operation) > 1];
    const struct dictionary *a = words_of(run, expression, node->operands[0]);
    const struct dictionary *b = words_of(run, expression, last);
    if (!a || !b)
        return;
    if (operation_compares(node->operation)) {
        pack_comparison(packing, node, a, b);
    } else if (operation_searches(node->operation)) {
        pack_search(packing, node, a, b);
    } else if (operation_takes_time(node->operation)) {
        begin_table(packing, a);
        expression_read_dates(expression, node, a, &packing->tables, &run->error);
    } else if (words_of(run, expression, node)) {
        pack_ranks(packing, a, &node->words, 2);
        pack_ranks(packing, b, &node->words, 2);
    }
}

struct buffer *expression_constants(struct run *run, struct expression *const *expressions,
                                    size_t count)
{
    struct packing packing = {.run = run};
    for (size_t i = 0; i < count; i++)
        packing.slots_left += expressions[i]->constant_count;
    for (size_t i = 0; i < count; i++) {
        struct expression *expression = expressions[i];
        for (struct node *node = expression->nodes; node <= expression_root(expression); node++) {
            if (node_slots(node) > 0 && operation_is_constant(node->operation))
                append(&packing.slots, node->number.value.i);
            else if (node_slots(node) > 0)
                pack_text(&packing, expression, node);
        }
        packing.slots_left -= expression->constant_count;
    }

    struct bytes *slots = &packing.slots, *tables = &packing.tables;
    struct buffer *buffer = NULL;
    if (run_ok(run) && bytes_check(slots, &run->error) && bytes_check(tables, &run->error)) {
        buffer = run_alloc(run, slots->length + tables->length);
        run_write(run, buffer, 0, slots->length, slots->data);
        run_write(run, buffer, slots->length, tables->length, tables->data);
    }
    bytes_free(slots);
    bytes_free(tables);
    return buffer;
}
