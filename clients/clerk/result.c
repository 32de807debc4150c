#include "result.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "path.h"
#include "table.h"

enum {
    PAGE_ROWS = 20000
};

static bool is_array(const cJSON *output)
{
    return node_at(output, "id") && node_text(output, "shape")[0];
}

static uint64_t rows_of(const cJSON *array)
{
    return strtoull(node_text(array, "shape") + 1, NULL, 10);
}

/* The first array with that many rows, from `output` on. */
static const cJSON *find_array(const cJSON *output, uint64_t rows)
{
    while (output && !(is_array(output) && rows_of(output) == rows))
        output = output->next;
    return output;
}

bool result_has_arrays(const cJSON *result)
{
    const cJSON *output;
    cJSON_ArrayForEach (output, result) {
        if (is_array(output))
            return true;
    }
    return false;
}

void result_print_values(const cJSON *result)
{
    const cJSON *output;
    cJSON_ArrayForEach (output, result) {
        struct bytes value = {0};
        if (is_array(output))
            continue;
        node_put(&value, output);
        printf("%s: %s\n", output->string, must_text(&value));
        bytes_free(&value);
    }
}

static void add_cells(struct table *table, size_t column, const cJSON *list)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, list)
        table_add_node(table, column, item);
    /* A list of nothing but numbers is parsed as one piece of text. */
    for (const char *at = cJSON_IsRaw(list) ? list->valuestring : "]"; *at && *at != ']';) {
        size_t length = strcspn(++at, ",]");
        table_add_text(table, column, at, length);
        at += length;
    }
}

static enum outcome fetch_cells(struct session *session, struct table *table, size_t column,
                                const cJSON *array, uint64_t offset, uint64_t count)
{
    struct bytes path = path_of("arrays", node_text(array, "id"));
    cJSON *list;
    enum outcome outcome =
        session_ask(session, "GET", &list, "%s/data?offset=%" PRIu64 "&limit=%" PRIu64,
                    must_text(&path), offset, count);
    add_cells(table, column, list);
    cJSON_Delete(list);
    bytes_free(&path);
    return outcome;
}

static enum outcome print_page(struct session *session, struct table *table, const cJSON *first,
                               uint64_t offset, uint64_t count)
{
    enum outcome outcome = interrupt_pending() ? OUTCOME_INTERRUPTED : OUTCOME_OK;
    size_t column = 1;
    for (uint64_t row = offset; row < offset + count; row++) {
        char text[NUMBER_TEXT_SIZE];
        table_add_text(table, 0, text, number_format(DTYPE_UINT64, (union scalar){.u = row}, text));
    }
    for (const cJSON *array = first; array && !outcome;
         array = find_array(array->next, rows_of(first)))
        outcome = fetch_cells(session, table, column++, array, offset, count);
    if (!outcome)
        table_flush(table);
    return outcome;
}

static enum outcome print_table(struct session *session, const cJSON *first, uint64_t limit)
{
    uint64_t rows = rows_of(first), shown = MIN(rows, limit), offset = 0;
    struct table table = {0};
    enum outcome outcome;
    table_add_column(&table, "#", true);
    for (const cJSON *array = first; array; array = find_array(array->next, rows))
        table_add_column(&table, array->string, !node_is(array, "dtype", "text"));
    do {
        outcome = print_page(session, &table, first, offset, MIN(shown - offset, PAGE_ROWS));
        offset += PAGE_ROWS;
    } while (!outcome && offset < shown && !ferror(stdout));
    if (!outcome && shown < rows)
        printf("... and %" PRIu64 " more rows; -o saves them all\n", rows - shown);
    table_free(&table);
    return outcome;
}

enum outcome result_print_arrays(struct session *session, const cJSON *result, uint64_t limit)
{
    enum outcome outcome = OUTCOME_OK;
    bool follows = false;
    const cJSON *output;
    cJSON_ArrayForEach (output, result)
        follows |= !is_array(output);
    cJSON_ArrayForEach (output, result) {
        if (outcome || !is_array(output) || find_array(result->child, rows_of(output)) != output)
            continue;
        fputs(follows ? "\n" : "", stdout);
        follows = true;
        outcome = print_table(session, output, limit);
    }
    return outcome;
}
