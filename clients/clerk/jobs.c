/* The commands about one job. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "files.h"
#include "path.h"
#include "progress.h"
#include "result.h"
#include "steps.h"
#include "submit.h"

enum {
    TERMINAL_ROWS = 100
};

/* What the user wants done with a job's outputs. */
struct view {
    struct destination destination;
    uint64_t limit;
};

static bool saves_to_stdout(const struct view *view)
{
    return view->destination.path && strcmp(view->destination.path, "-") == 0;
}

static enum outcome take_view(const struct context *context, struct view *view)
{
    *view = (struct view){.limit = isatty(STDOUT_FILENO) ? TERMINAL_ROWS : UINT64_MAX};
    enum outcome outcome = files_take_destination(context->arguments, &view->destination);
    if (!outcome && context->json && saves_to_stdout(view))
        return complain(OUTCOME_REFUSED, "--json and -o - both want standard output; choose one");
    return outcome;
}

static bool has_ended(const cJSON *record)
{
    return !node_is(record, "status", "queued") && !node_is(record, "status", "running");
}

static const char *state_of(const cJSON *record)
{
    return node_is(record, "waiting_for", "compiler") ? "waiting for the compiler"
                                                      : node_text(record, "status");
}

/* Replaces the record with newer ones, until one says that the job has ended. */
static enum outcome wait_for(struct session *session, cJSON **record)
{
    enum outcome outcome = OUTCOME_OK;
    const char *seconds = progress_is_visible() ? "0.2" : "30";
    while (!outcome && !has_ended(*record)) {
        const char *id = node_text(*record, "id");
        char *label = must_format("job %s %s", id, state_of(*record));
        cJSON *newer;
        progress_draw(label, strtod(node_text(*record, "progress"), NULL));
        free(label);
        outcome = interrupt_pending()
                      ? OUTCOME_INTERRUPTED
                      : session_ask(session, "GET", &newer, "/jobs/%s?wait=%s", id, seconds);
        if (outcome) {
            say("job %s goes on; `clerk show %s --wait` waits for it, and `clerk cancel %s` stops "
                "it",
                id, id, id);
        } else {
            cJSON_Delete(*record);
            *record = newer;
        }
    }
    progress_clear();
    return outcome;
}

static enum outcome report_status(const cJSON *record)
{
    const char *id = node_text(record, "id"), *status = state_of(record);
    if (node_is(record, "status", "succeeded"))
        say("job %s succeeded on %s in %.1f ms", id, node_text(record, "device.name"),
            strtod(node_text(record, "timings_ms.total"), NULL));
    else if (!has_ended(record))
        say("job %s is %s, %.0f%% done", id, status,
            100 * strtod(node_text(record, "progress"), NULL));
    else if (node_is(record, "status", "failed"))
        return complain(OUTCOME_JOB_FAILED, "job %s failed with %s: %s", id,
                        node_text(record, "error.code"), node_text(record, "error.message"));
    else
        return complain(OUTCOME_JOB_FAILED, "job %s was %s", id, status);
    return OUTCOME_OK;
}

static enum outcome save_outputs(struct session *session, const cJSON *record,
                                 const struct destination *destination)
{
    const char *id = node_text(record, "id");
    if (!result_has_arrays(node_at(record, "result")))
        return complain(OUTCOME_REFUSED, "job %s has no arrays to save%s", id,
                        has_ended(record) ? "; --json prints its whole result"
                                          : " yet; add --wait");
    char *ref = must_format("job_%s", id);
    enum outcome outcome = files_download(session, ref, destination);
    if (outcome && destination->is_folder)
        say("the outputs are kept; `clerk show %s -o FILE.csv` saves them as one table", id);
    else if (outcome)
        say("the outputs are kept; `clerk show %s -o FOLDER/` saves each in a file of its own", id);
    free(ref);
    return outcome;
}

static enum outcome present(const struct context *context, const cJSON *record,
                            const struct view *view)
{
    const cJSON *result = node_at(record, "result");
    steps_report(record);
    enum outcome outcome = report_status(record);
    if (context->json)
        node_print(record);
    else if (!saves_to_stdout(view))
        result_print_values(result);
    if (!outcome && view->destination.path)
        return save_outputs(context->session, record, &view->destination);
    if (!outcome && !context->json)
        return result_print_arrays(context->session, result, view->limit);
    return outcome;
}

enum outcome command_run(const struct context *context)
{
    struct view view;
    cJSON *record = NULL;
    enum outcome outcome = take_view(context, &view);
    if (!outcome)
        outcome = submit_job(context->session, context->arguments, &view.limit, &record);
    if (!outcome)
        outcome = wait_for(context->session, &record);
    if (!outcome)
        outcome = present(context, record, &view);
    cJSON_Delete(record);
    return outcome;
}

enum outcome command_submit(const struct context *context)
{
    cJSON *record;
    enum outcome outcome = submit_job(context->session, context->arguments, NULL, &record);
    if (!outcome && context->json)
        node_print(record);
    else if (!outcome)
        puts(node_text(record, "id"));
    cJSON_Delete(record);
    return outcome;
}

static enum outcome ask_about_job(const struct context *context, const char *method,
                                  const char *suffix, cJSON **record)
{
    const struct arguments *arguments = context->arguments;
    struct bytes path = path_of("jobs", arguments->operands[0]);
    enum outcome outcome = arguments_finish(arguments, arguments->command);
    if (!outcome)
        outcome = session_ask(context->session, method, record, "%s%s", must_text(&path), suffix);
    bytes_free(&path);
    return outcome;
}

enum outcome command_show(const struct context *context)
{
    struct view view;
    cJSON *record = NULL;
    bool waits = arguments_take(context->arguments, "wait");
    enum outcome outcome = take_view(context, &view);
    if (!outcome)
        outcome = arguments_count(context->arguments, "limit", &view.limit);
    if (!outcome)
        outcome = ask_about_job(context, "GET", "", &record);
    if (!outcome && waits)
        outcome = wait_for(context->session, &record);
    if (!outcome)
        outcome = present(context, record, &view);
    cJSON_Delete(record);
    return outcome;
}

enum outcome command_cancel(const struct context *context)
{
    cJSON *record = NULL;
    enum outcome outcome = ask_about_job(context, "POST", "/cancel", &record);
    if (!outcome && context->json)
        node_print(record);
    else if (!outcome)
        puts(node_text(record, "status"));
    cJSON_Delete(record);
    return outcome;
}
