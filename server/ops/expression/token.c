/* Cuts an expression's text into tokens, and points at places in it. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ops/expression/tree.h"

enum {
    EXCERPT_BYTES = 24,
    NUMBER_MAX_LENGTH = 400
};

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

bool expression_fault(const struct expression *expression, struct text_span span,
                      struct error *error, const char *format, ...)
{
    char fault[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);

    size_t position = 1;
    for (size_t i = 0; i < span.start; i++)
        position += !continues_character(expression->text[i]);
    const char *rest = expression->text + span.start;
    int shown = (int)strnlen(rest, EXCERPT_BYTES);
    while (shown > 0 && continues_character(rest[shown]))
        shown--;
    if (!shown)
        return error_at(error, ERROR_INVALID_EXPRESSION, expression->field,
                        "%s, at position %zu (the end): %s", expression->field, position, fault);
    return error_at(error, ERROR_INVALID_EXPRESSION, expression->field,
                    "%s, at position %zu (\"%.*s%s\"): %s", expression->field, position, shown,
                    rest, rest[shown] ? "..." : "", fault);
}

const char *expression_advice(const struct expression *expression, struct text_span span)
{
    static const struct {
        const char *words[10], *advice;
    } foreign[] = {
        {{"is", "IS", "null", "NULL", "None"}, "to find missing values, write ismissing(x)"},
        {{"like", "LIKE"}, "write startswith(x, 'abc') or contains(x, 'abc')"},
        {{"between", "BETWEEN"}, "write a range as 1 <= x <= 9"},
        {{"AND", "OR", "NOT", "IN", "True", "TRUE", "False", "FALSE"}, "write this in lower case"},
    };
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        for (const char *const *word = foreign[i].words; *word; word++)
            if (token_is(expression, &(struct expression_token){.span = span}, *word))
                return foreign[i].advice;
    return NULL;
}

static bool is_quote(char byte)
{
    return byte == '"' || byte == '\'' || byte == '`';
}

/* The byte that a backslash and `letter` stand for; 0 if none. */
static char escaped(char letter)
{
    if (is_quote(letter) || letter == '\\')
        return letter;
    return letter == 'n' ? '\n' : letter == 't' ? '\t' : letter == 'r' ? '\r' : 0;
}

void expression_unquote(const struct expression *expression, struct text_span span,
                        struct bytes *out)
{
    const char *text = expression->text + span.start;
    size_t quoted = is_quote(text[0]);
    bytes_puts(out, expression->is_one_name ? text : "");
    if (expression->is_one_name)
        return;
    for (size_t i = quoted; i < span.length - quoted; i++)
        bytes_putc(out, text[i] == '\\' ? escaped(text[++i]) : text[i]);
}

static bool scan_quoted(const struct expression *expression, struct expression_token *token,
                        struct error *error)
{
    const char *text = expression->text + token->span.start;
    uint32_t i = 1;
    for (; text[i] != text[0]; i++) {
        if (!text[i])
            return expression_fault(expression, token->span, error, "close this with a %c",
                                    text[0]);
        if (text[i] == '\\' && !escaped(text[++i]))
            return expression_fault(expression, (struct text_span){token->span.start + i - 1, 1},
                                    error,
                                    "a backslash goes before a quote, n, r, t or a backslash");
    }
    token->type = text[0] == '`' ? TOKEN_NAME : TOKEN_QUOTED;
    token->span.length = i + 1;
    return true;
}

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (byte & 0x80);
}

static int number_base(const char *text)
{
    int letter = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

static bool parse_in_base(const char *digits, int base, struct number *number)
{
    char *end;
    errno = 0;
    number->value.u = strtoull(digits, &end, base);
    number->dtype = number->value.u > INT64_MAX ? DTYPE_UINT64 : DTYPE_INT64;
    return !errno && !*end && end != digits;
}

static bool scan_number(const struct expression *expression, struct expression_token *token,
                        struct error *error)
{
    const char *text = expression->text + token->span.start;
    int base = number_base(text);
    char digits[NUMBER_MAX_LENGTH + 1] = "";
    uint32_t i = 0, length = 0;
    for (; length < NUMBER_MAX_LENGTH; i++) {
        bool in_exponent = base == 10 && i && tolower((unsigned char)text[i - 1]) == 'e';
        bool sign = text[i] == '+' || text[i] == '-';
        if (!is_name_byte(text[i]) && text[i] != '.' && !(sign && in_exponent))
            break;
        if (text[i] != '_')
            digits[length++] = text[i];
    }
    token->type = TOKEN_NUMBER;
    token->span.length = i;

    struct error ignored = {0};
    bool valid = base == 10 ? number_parse(digits, length, &token->number, &ignored)
                            : parse_in_base(digits + 2, base, &token->number);
    if (!valid || length == NUMBER_MAX_LENGTH)
        return expression_fault(expression, token->span, error,
                                "write an integer that fits 64 bits, or a float such as 1.5e30");
    return true;
}

static void scan_word(const struct expression *expression, struct expression_token *token)
{
    static const char *const keywords[] = {"and", "or", "not", "if", "else"};
    while (is_name_byte(expression->text[token->span.start + token->span.length]))
        token->span.length++;

    token->type = TOKEN_NAME;
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (token_is(expression, token, keywords[i]))
            token->type = TOKEN_SYMBOL;
    bool is_nan = token_is(expression, token, "nan");
    if (is_nan || token_is(expression, token, "inf")) {
        token->type = TOKEN_NUMBER;
        token->number = (struct number){DTYPE_FLOAT64, {.f = is_nan ? NAN : INFINITY}};
    }
}

static bool scan_symbol(const struct expression *expression, struct expression_token *token,
                        struct error *error)
{
    static const char *const pairs[] = {"//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "**"};
    const char *text = expression->text + token->span.start;
    token->type = TOKEN_SYMBOL;
    token->span.length = 2;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (strncmp(text, pairs[i], 2) == 0)
            return true;

    token->span.length = 1;
    if (text[0] == '=')
        return expression_fault(expression, token->span, error, "write == to compare");
    if (text[0] == '<' && text[1] == '>')
        return expression_fault(expression, token->span, error, "write != for unequal");
    if (text[0] == '[')
        return expression_fault(expression, token->span, error,
                                "a list goes in round brackets, as in x in (1, 2)");
    if (!strchr("+-*/%&|^~<>!(),", text[0]))
        return expression_fault(expression, token->span, error,
                                "this character has no meaning in an expression");
    return true;
}

bool token_next(const struct expression *expression, struct expression_token *token,
                struct error *error)
{
    uint32_t start = token->span.start + token->span.length;
    start += (uint32_t)strspn(expression->text + start, " \t\r\n");
    *token = (struct expression_token){.type = TOKEN_END, .span.start = start};

    const char *text = expression->text + start;
    if (!text[0])
        return true;
    if (is_quote(text[0]))
        return scan_quoted(expression, token, error);
    if (isdigit((unsigned char)text[text[0] == '.']))
        return scan_number(expression, token, error);
    if (!is_name_byte(text[0]))
        return scan_symbol(expression, token, error);
    scan_word(expression, token);
    return true;
}

bool token_is(const struct expression *expression, const struct expression_token *token,
              const char *spelling)
{
    return token->span.length == strlen(spelling) &&
           memcmp(expression->text + token->span.start, spelling, token->span.length) == 0;
}
