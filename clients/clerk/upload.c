/*
 * The command that stores files, or appends them. It takes them in order, and stops at a failure.
 */
#include <string.h>

#include "commands.h"
#include "files.h"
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

static const char *own_name(const char *file)
{
    return strcmp(file, "-") == 0 ? NULL : basename(file);
}

static enum outcome check_names(const struct arguments *arguments, const char *name,
                                const char *append)
{
    const char **files = arguments->operands;
    if (name && append)
        return complain(OUTCOME_REFUSED, "give --name or --append, not both");
    if (name && arguments->operand_count > 1)
        return complain(OUTCOME_REFUSED, "--name is for one file; --append NAME joins several");
    for (size_t i = 0; files[i] && !append; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(basename(files[earlier]), basename(files[i])) == 0)
                return complain(OUTCOME_REFUSED,
                                "%s would take its name from %s; upload it apart with --name, or "
                                "join them with --append NAME",
                                files[i], files[earlier]);
        }
    }
    return OUTCOME_OK;
}

static void report_stop(const char **files, size_t failed, bool appends)
{
    for (size_t i = 0; files[i]; i++) {
        const char *done = appends ? "appended" : "stored";
        say("%s: %s", i < failed ? done : i == failed ? "failed" : "not sent", files[i]);
    }
}

static enum outcome send_files(const struct context *context, struct upload upload)
{
    const char **files = context->arguments->operands, *name = upload.name;
    for (size_t i = 0; files[i]; i++) {
        cJSON *description = NULL;
        upload.file = files[i];
        upload.name = name ? name : own_name(files[i]);
        enum outcome outcome = files_upload(context->session, &upload, &description);
        if (outcome && files[1])
            report_stop(files, i, upload.appends);
        if (outcome)
            return outcome;
        if (context->json) {
            node_print(description);
        } else if (!upload.appends || !files[i + 1]) {
            print_description(description);
        }
        cJSON_Delete(description);
    }
    return OUTCOME_OK;
}

enum outcome command_upload(const struct context *context)
{
    struct arguments *arguments = context->arguments;
    const char *name = NULL, *append = NULL;
    struct bytes query = {0};
    enum outcome outcome = arguments_text(arguments, "name", &name);
    if (!outcome)
        outcome = arguments_text(arguments, "append", &append);
    if (!outcome)
        outcome = files_take_options(arguments, &query);
    if (!outcome)
        outcome = arguments_finish(arguments, arguments->command);
    if (!outcome)
        outcome = check_names(arguments, name, append);
    struct upload upload = {.name = append ? append : name, .appends = append, .query = &query};
    if (!outcome)
        outcome = send_files(context, upload);
    bytes_free(&query);
    return outcome;
}
