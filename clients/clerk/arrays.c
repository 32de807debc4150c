/* The commands that fetch and remove data. */
#include <string.h>

#include "commands.h"
#include "files.h"
#include "path.h"

enum outcome command_download(const struct context *context)
{
    struct arguments *arguments = context->arguments;
    struct destination destination = {"-", context->json ? "json" : NULL};
    enum outcome outcome = files_take_destination(arguments, &destination);
    if (!outcome)
        outcome = arguments_finish(arguments, arguments->command);
    return outcome ? outcome
                   : files_download(context->session, arguments->operands[0], &destination);
}

enum outcome command_delete(const struct context *context)
{
    const struct arguments *arguments = context->arguments;
    const char *ref = arguments->operands[0];
    struct bytes path = path_of(ref[strspn(ref, "0123456789")] ? "arrays" : "jobs", ref);
    enum outcome outcome = arguments_finish(arguments, arguments->command);
    if (!outcome)
        outcome = session_ask(context->session, "DELETE", NULL, "%s", must_text(&path));
    bytes_free(&path);
    return outcome;
}
