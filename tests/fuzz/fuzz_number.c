/* Numbers must read as the C library reads them, and print as text that reads back the same. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "codecs/number.h"

static void check_printing(struct number number)
{
    char text[NUMBER_TEXT_SIZE];
    struct number again;
    size_t length = number_format(number.dtype, number.value, text);
    assert(number_scan(text, length, '.', &again) == NUMBER_OK);
    assert(again.dtype == number.dtype && again.value.u == number.value.u);
    assert(number.dtype != DTYPE_FLOAT64 || strtod(text, NULL) == number.value.f);
}

static void check_reading(const char *text, size_t length)
{
    struct number number;
    enum number_status status = number_scan(text, length, '.', &number);
    if (status == NUMBER_MALFORMED)
        return;
    char *end;
    union scalar expected = {.f = strtod(text, &end)}, value;
    assert(end == text + length && (status == NUMBER_OUT_OF_RANGE) == !isfinite(expected.f));
    if (status == NUMBER_OUT_OF_RANGE)
        return;
    assert(number_scan_as(text, length, '.', DTYPE_FLOAT64, &value) && value.u == expected.u);
    assert(!number_scan_as(text, length, '.', DTYPE_INT64, &value) ||
           (double)value.i == expected.f);
    errno = 0;
    if (number.dtype == DTYPE_INT64)
        expected.i = strtoll(text, NULL, 10);
    else if (number.dtype == DTYPE_UINT64)
        expected.u = strtoull(text, NULL, 10);
    assert(errno == 0 && number.value.u == expected.u);
    check_printing(number);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    assert(text);
    check_reading(text, strlen(text));
    free(text);

    struct number bits = {.dtype = DTYPE_FLOAT64};
    memcpy(&bits.value, data, MIN(size, sizeof bits.value));
    if (isfinite(bits.value.f))
        check_printing(bits);
    return 0;
}
