/* The commands that list things: as a table, or with --json as one JSON list. */
#include <inttypes.h>
#include <string.h>

#include "base/util.h"
#include "commands.h"
#include "path.h"
#include "table.h"

enum {
    DEFAULT_ROWS = 20,
    PAGE_ROWS = 100
};

static void print_list(const struct context *context, const cJSON *list,
                       const struct table_field *fields)
{
    if (context->json)
        node_print(list);
    else
        table_print_list(list, fields);
}

/* Moves one page's items to `list`. `cursor` leads to that page, and afterwards to the next. */
static enum outcome fetch_page(struct session *session, const char *name, const struct bytes *query,
                               uint64_t limit, struct bytes *cursor, cJSON *list)
{
    struct bytes path = {0};
    cJSON *page;
    bytes_printf(&path, "/%s?limit=%" PRIu64, name, limit);
    if (query->length > 0)
        bytes_printf(&path, "&%s", must_text(query) + 1);
    if (cursor->length > 0)
        path_add_query(&path, "cursor", must_text(cursor));
    enum outcome outcome = session_ask(session, "GET", &page, "%s", must_text(&path));
    cJSON *items = cJSON_GetObjectItemCaseSensitive(page, name);
    while (items && items->child)
        cJSON_AddItemToArray(list, cJSON_DetachItemViaPointer(items, items->child));
    bytes_free(cursor);
    bytes_puts(cursor, node_text(page, "next"));
    cJSON_Delete(page);
    bytes_free(&path);
    return outcome;
}

static enum outcome list_pages(const struct context *context, const struct bytes *query,
                               const struct table_field *fields)
{
    const char *name = context->arguments->command;
    uint64_t limit = DEFAULT_ROWS;
    struct bytes cursor = {0};
    cJSON *list = must(cJSON_CreateArray());
    enum outcome outcome = arguments_count(context->arguments, "limit", &limit);
    if (!outcome)
        outcome = arguments_finish(context->arguments, name);
    for (uint64_t got = 0; !outcome && got < limit && (got == 0 || cursor.length > 0);
         got += PAGE_ROWS)
        outcome =
            fetch_page(context->session, name, query, MIN(limit - got, PAGE_ROWS), &cursor, list);
    if (!outcome)
        print_list(context, list, fields);
    if (!outcome && cursor.length > 0)
        say("these are the newest %" PRIu64 "; --limit N lists more", limit);
    cJSON_Delete(list);
    bytes_free(&cursor);
    return outcome;
}

enum outcome command_jobs(const struct context *context)
{
    static const char *const filters[] = {"status", "kind", "label"};
    static const struct table_field fields[] = {
        {"id", "id", true},
        {"kind", "kind"},
        {"status", "status"},
        {"progress", "progress", true},
        {"total ms", "timings_ms.total", true},
        {"created", "created_at"},
        {"label", "label"},
        {0},
    };
    struct bytes query = {0};
    enum outcome outcome = OUTCOME_OK;
    for (size_t i = 0; !outcome && i < COUNT_OF(filters); i++) {
        const char *value = NULL;
        outcome = arguments_text(context->arguments, filters[i], &value);
        if (value)
            path_add_query(&query, filters[i], value);
    }
    if (!outcome)
        outcome = list_pages(context, &query, fields);
    bytes_free(&query);
    return outcome;
}

enum outcome command_arrays(const struct context *context)
{
    static const struct table_field fields[] = {
        {"id", "id"},
        {"name", "name"},
        {"dtype", "dtype"},
        {"shape", "shape"},
        {"rows", "rows", true},
        {"bytes", "bytes", true},
        {"created", "created_at"},
        {0},
    };
    return list_pages(context, &(struct bytes){0}, fields);
}

static enum outcome list_whole(const struct context *context, const struct table_field *fields)
{
    const char *name = context->arguments->command;
    cJSON *answer = NULL;
    enum outcome outcome = arguments_finish(context->arguments, name);
    if (!outcome)
        outcome = session_ask(context->session, "GET", &answer, "/%s", name);
    const cJSON *list = node_at(answer, name);
    if (list)
        print_list(context, list, fields);
    else if (!outcome)
        outcome = complain(OUTCOME_UNREACHABLE, "that is not clerkd's answer; check CLERKD_URL");
    cJSON_Delete(answer);
    return outcome;
}

enum outcome command_devices(const struct context *context)
{
    static const struct table_field fields[] = {
        {"name", "name"},
        {"type", "type"},
        {"status", "status"},
        {"bytes used", "memory_used_bytes", true},
        {"of", "memory_bytes", true},
        {"worker", "worker"},
        {0},
    };
    return list_whole(context, fields);
}

enum outcome command_kinds(const struct context *context)
{
    static const struct table_field fields[] = {{"kind", "name"}, {"summary", "summary"}, {0}};
    return list_whole(context, fields);
}
