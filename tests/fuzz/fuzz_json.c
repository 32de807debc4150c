/* What parses must print as text that parses to the same, and its lists must make sound columns. */
#include <string.h>

#include "checks.h"
#include "codecs/json_list.h"

enum {
    MAX_DEPTH = 32
};

static void check_lists(const cJSON *node, const enum dtype *dtype)
{
    struct column column;
    struct error error = {0};
    if (!json_is_list(node)) {
        for (const cJSON *child = node->child; child; child = child->next)
            check_lists(child, dtype);
    } else if (json_list_read(node, dtype, NULL, &column, &error)) {
        check_column(&column);
        column_close(&column);
    } else {
        check_refusal(&error);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_upload(data, size, &(struct ingest_option){"format", "json"}, 1, 0);

    struct error error = {0};
    cJSON *tree = json_parse((const char *)data, size, MAX_DEPTH, &error);
    if (!tree) {
        check_refusal(&error);
        return 0;
    }
    struct bytes first = {0}, second = {0};
    json_put_node(&first, tree);
    cJSON *again = json_parse(first.data, first.length, MAX_DEPTH, &error);
    assert(again);
    json_put_node(&second, again);
    assert(strcmp(first.data, second.data) == 0);

    check_lists(tree, NULL);
    check_lists(tree, &(enum dtype){size % DTYPE_COUNT});
    cJSON_Delete(tree);
    cJSON_Delete(again);
    bytes_free(&first);
    bytes_free(&second);
    return 0;
}
