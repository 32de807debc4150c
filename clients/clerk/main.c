/* clerk, the command-line client. Data goes to standard output, and all else to standard error. */
#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <string.h>

#include "base/util.h"
#include "base/version.h"
#include "commands.h"
#include "kinds.h"

static const struct command {
    const char *name, *operand;
    command_fn *run;
    const char *help;
} commands[] = {
    {"run", "KIND", command_run, "upload a job's files, run it and print its result"},
    {"submit", "KIND", command_submit, "the same without waiting; print the job's id"},
    {"show", "ID", command_show, "print a job's result; --wait waits for it"},
    {"cancel", "ID", command_cancel, "stop a job"},
    {"jobs", NULL, command_jobs, "list the newest; filter by --status, --kind, --label"},
    {"upload", "FILE...", command_upload, "store files for many jobs, each under its own name"},
    {"download", "REF", command_download, "print or save an array, a table or job_ID"},
    {"arrays", NULL, command_arrays, "list the newest uploads"},
    {"delete", "ID|REF", command_delete, "remove a job with its outputs, or an array"},
    {"devices", NULL, command_devices, "list the daemon's devices"},
    {"kinds", NULL, command_kinds, "list the kinds of job"},
};

static const char flags_help[] =
    "\n"
    "`clerk run KIND --help` lists the flags of a kind. For example:\n"
    "  clerk run pair_match --values hashes.csv:phash --max-distance 10 --output groups\n"
    "\n"
    "Flags:\n"
    "  --json                 print the daemon's JSON in place of a table\n"
    "  -o, --save PATH        save arrays in a FILE, a FOLDER/ or - (run, show, download)\n"
    "  --format FORMAT        parquet, arrow, csv, json, npy or raw, if the name does not tell\n"
    "  --name NAME            store one file under this name (upload)\n"
    "  --append NAME          add the files' rows to this array or table, in order (upload)\n"
    "  --limit N              rows to print (run, show, jobs, arrays)\n"
    "  --read NAME=VALUE      how to read files, as header=true (run, submit, upload)\n"
    "  --url URL              the daemon; else CLERKD_URL, else http://127.0.0.1:8470\n"
    "  --retry SECONDS        keep trying a busy or restarting daemon (default 60)\n"
    "  -h, --help, --version\n"
    "\n"
    "CLERKD_TOKEN holds a token, and CLERKD_CA_FILE names a certificate to trust.\n"
    "\n"
    "Exit status: 0 done, 1 the job failed or was cancelled, 2 a wrong command or request,\n"
    "3 the daemon is unreachable or cannot serve, 4 not allowed, 5 a local file, 130 Ctrl-C.\n";

static void print_help(FILE *out)
{
    fputs("Usage:\n", out);
    for (const struct command *command = commands; command < commands + COUNT_OF(commands);
         command++)
        fprintf(out, "  clerk %s %-*s%s\n", command->name, 16 - (int)strlen(command->name),
                command->operand ? command->operand : "", command->help);
    fputs(flags_help, out);
}

static enum outcome help(const struct context *context, const struct command *command)
{
    const char *kind = context->arguments->operands[0];
    if (!kind || !command || !command->operand || strcmp(command->operand, "KIND") != 0) {
        print_help(stdout);
        return OUTCOME_OK;
    }
    struct kinds kinds;
    enum outcome outcome = kinds_fetch(context->session, kind, &kinds);
    if (!outcome)
        kinds_print_help(&kinds, command->name);
    cJSON_Delete(kinds.answer);
    return outcome;
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    }
    return NULL;
}

static enum outcome dispatch(const struct context *context)
{
    struct arguments *arguments = context->arguments;
    const struct command *command = find_command(arguments->command);
    if (arguments_take(arguments, "version")) {
        puts("clerk " CLERKD_VERSION);
        return OUTCOME_OK;
    }
    if (arguments_take(arguments, "help"))
        return help(context, command);
    if (!arguments->command) {
        print_help(stderr);
        return OUTCOME_REFUSED;
    }
    if (!command)
        return complain(OUTCOME_REFUSED, "there is no command \"%s\"; see `clerk --help`",
                        arguments->command);
    bool takes_several = command->operand && strstr(command->operand, "...");
    const char *surplus = arguments->operands[command->operand ? 1 : 0];
    if (surplus && !takes_several)
        return complain(OUTCOME_REFUSED, "\"%s\" belongs to no flag; see `clerk --help`", surplus);
    if (command->operand && !(arguments->operands[0] && *arguments->operands[0]))
        return complain(OUTCOME_REFUSED, "write `clerk %s %s`; see `clerk --help`", command->name,
                        command->operand);
    return command->run(context);
}

int main(int argc, char **argv)
{
    struct arguments arguments;
    struct context context = {.arguments = &arguments};
    setlocale(LC_CTYPE, "C.UTF-8"); /* the daemon's text is UTF-8, whatever the user's locale */
    interrupt_catch();
    arguments_parse(&arguments, argc, argv);
    context.json = arguments_take(&arguments, "json");
    enum outcome outcome = session_open(&arguments, &context.session);
    if (!outcome)
        outcome = dispatch(&context);
    session_close(context.session);
    arguments_free(&arguments);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !outcome && !interrupt_pending())
        outcome = complain(OUTCOME_LOCAL, "cannot write standard output: %s", strerror(errno));
    if (interrupt_pending())
        raise(SIGINT); /* a shell stops its loop only for a child that dies of the signal */
    return (int)outcome;
}
