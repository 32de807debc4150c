#include "kinds.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

enum {
    HELP_INDENT = 26,
    HELP_WIDTH = 80
};

static const struct {
    const char *type, *operand;
} operands[] = {
    {"array", " INPUT"},        {"keys", " [NAME=]INPUT"}, {"columns", " NAME=INPUT"},
    {"integer", " N"},          {"number", " NUMBER"},     {"boolean", ""},
    {"text", " TEXT"},          {"expression", " EXPR"},   {"choices", " VALUE,..."},
    {"table", " [NAME=]INPUT"},
};

static const char input_help[] =
    "An INPUT is FILE, FILE:COLUMN, - for standard input, an array on the daemon such as\n"
    "job_17:values, or JSON.";
static const char steps_help[] =
    "The steps are a JSON list, a FILE that holds one, or - for standard input. In a step,\n"
    "an input is an earlier step's NAME:OUTPUT, else a local FILE or FILE:COLUMN, else an\n"
    "array on the daemon.";

enum outcome kinds_fetch(struct session *session, const char *name, struct kinds *kinds)
{
    enum outcome outcome = session_ask(session, "GET", &kinds->answer, "/kinds");
    kinds->kind = node_named(node_at(kinds->answer, "kinds"), name);
    if (outcome || kinds->kind)
        return outcome;
    return complain(OUTCOME_REFUSED, "there is no kind \"%s\"; `clerk kinds` lists them", name);
}

const cJSON *kinds_next_field(const struct kinds *kinds, const cJSON *field)
{
    const cJSON *own = node_at(kinds->kind, "params");
    const cJSON *common = node_at(kinds->answer, "common_params");
    const cJSON *next = field ? field->next : cJSON_GetArrayItem(own, 0);
    if (!next && (!field || node_named(own, node_text(field, "name")) == field))
        next = cJSON_GetArrayItem(common, 0);
    return next && node_is(next, "name", "kind") ? kinds_next_field(kinds, next) : next;
}

bool kinds_takes_one_or_several(const cJSON *field)
{
    return node_is(field, "type", "keys") || node_is(field, "type", "table");
}

bool kinds_takes_input(const cJSON *field)
{
    return node_is(field, "type", "array") || kinds_takes_one_or_several(field);
}

bool kinds_takes_steps(const cJSON *field)
{
    return node_is(field, "name", "steps") && node_is(field, "type", "json");
}

static void print_wrapped(int column, const char *text)
{
    for (bool first = true; *text; first = false) {
        int length = (int)strcspn(text, " ");
        if (first ? column >= HELP_INDENT - 1 : column + length >= HELP_WIDTH)
            column = printf("\n") - 1;
        column += printf("%*s%.*s", MAX(HELP_INDENT - column, 1), "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static const char *operand_of(const cJSON *field)
{
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        if (node_is(field, "type", operands[i].type))
            return operands[i].operand;
    }
    return kinds_takes_steps(field) ? " JSON|FILE" : " VALUE";
}

static void print_field(const cJSON *field)
{
    struct bytes help = {0};
    const cJSON *choice, *choices = node_at(field, "choices");
    node_put(&help, node_at(field, "help"));
    cJSON_ArrayForEach (choice, choices) {
        bytes_puts(&help, choice == choices->child ? " Takes " : choice->next ? ", " : " or ");
        node_put(&help, choice);
        bytes_puts(&help, choice->next ? "" : ".");
    }
    if (node_text(field, "default")[0])
        bytes_printf(&help, " Default: %s.", node_text(field, "default"));
    if (cJSON_IsTrue(node_at(field, "required")))
        bytes_puts(&help, " Required.");
    int column =
        printf("  %s%s", arguments_spell(node_text(field, "name")).text, operand_of(field));
    print_wrapped(column, must_text(&help));
    bytes_free(&help);
}

static void print_example(const cJSON *example)
{
    const cJSON *field;
    cJSON_ArrayForEach (field, example) {
        struct bytes value = {0};
        node_put(&value, field);
        const char *quote = strpbrk(must_text(&value), " []{}\"<>&|*()") ? "'" : "";
        if (strcmp(field->string, "kind") != 0)
            printf(" %s %s%s%s", arguments_spell(field->string).text, quote, value.data, quote);
        bytes_free(&value);
    }
    putchar('\n');
}

void kinds_print_help(const struct kinds *kinds, const char *command)
{
    const char *name = node_text(kinds->kind, "name");
    printf("Usage: clerk %s %s [FLAG]...\n%s\n\n", command, name,
           node_text(kinds->kind, "summary"));
    for (const cJSON *field = NULL; (field = kinds_next_field(kinds, field));)
        print_field(field);
    bool has_steps = kinds_takes_steps(kinds_next_field(kinds, NULL));
    printf("\n%s `clerk --help` has the flags that every kind takes.\n\nExample:\n  clerk %s %s",
           has_steps ? steps_help : input_help, command, name);
    print_example(node_at(kinds->kind, "example"));
}
