/* The commands that store, fetch and remove data. */
#include <string.h>

#include "commands.h"
#include "files.h"
#include "path.h"
#include "table.h"

static void print_description(const cJSON *description)
{
    static const struct table_field fields[] = {{"column", "name"},
                                                {"dtype", "dtype"},
                                                {"shape", "shape"},
                                                {"missing", "missing", true},
                                                {0}};
    const cJSON *columns = node_at(description, "columns");
    if (columns) {
        printf("%s: a table of %s rows\n", node_text(description, "id"),
               node_text(description, "rows"));
        table_print_list(columns, fields);
    } else {
        printf("%s: %s%s\n", node_text(description, "id"), node_text(description, "dtype"),
               node_text(description, "shape"));
    }
}

enum outcome command_upload(const struct context *context)
{
    struct arguments *arguments = context->arguments;
    const char *file = arguments->operand, *name = strcmp(file, "-") == 0 ? NULL : basename(file);
    struct bytes query = {0};
    cJSON *description = NULL;
    enum outcome outcome = arguments_text(arguments, "name", &name);
    if (!outcome)
        outcome = files_take_options(arguments, &query);
    if (!outcome)
        outcome = arguments_finish(arguments, arguments->command);
    if (!outcome)
        outcome = files_upload(context->session, file, name, &query, &description);
    if (!outcome)
        (context->json ? node_print : print_description)(description);
    cJSON_Delete(description);
    bytes_free(&query);
    return outcome;
}

enum outcome command_download(const struct context *context)
{
    struct arguments *arguments = context->arguments;
    struct destination destination = {"-", context->json ? "json" : NULL};
    enum outcome outcome = files_take_destination(arguments, &destination);
    if (!outcome)
        outcome = arguments_finish(arguments, arguments->command);
    return outcome ? outcome : files_download(context->session, arguments->operand, &destination);
}

enum outcome command_delete(const struct context *context)
{
    const struct arguments *arguments = context->arguments;
    const char *ref = arguments->operand;
    struct bytes path = path_of(ref[strspn(ref, "0123456789")] ? "arrays" : "jobs", ref);
    enum outcome outcome = arguments_finish(arguments, arguments->command);
    if (!outcome)
        outcome = session_ask(context->session, "DELETE", NULL, "%s", must_text(&path));
    bytes_free(&path);
    return outcome;
}
