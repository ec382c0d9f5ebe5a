#include "core/operation.h"

#include "kernel/operators.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define OPERATION_ENTRY(NAME, TEXT, SHOWS) {TEXT, SHOWS},
static const struct {
    const char *name;
    int shows;
} operations[OPERATIONS] = {OPERATION_LIST(OPERATION_ENTRY)};

const char *operation_name(operation kind) { return operations[kind].name; }

__attribute__((format(printf, 2, 3))) static void append(call_text *to, const char *format, ...) {
    size_t used = strlen(to->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to->text + used, sizeof to->text - used, format, arguments);
    va_end(arguments);
}

static call_text describe_arguments(const uint64_t *words) {
    operation kind = (uint8_t)words[0], outer = (uint8_t)(words[0] >> 8);
    call_text out = {""};
    if (outer != OPERATION_NONE) append(&out, "%s, at its ", operations[outer].name);
    append(&out, "%s", operations[kind].name);

    int shows = operations[kind].shows;
    if (!shows) return out;
    char op[96];
    operator_describe((uint32_t)words[2], op, sizeof op);
    append(&out, "(");
    if (shows & SHOWS_PLAN) {
        append(&out, "plan from call %" PRIu32 ", %s", (uint32_t)(words[2] >> 32),
               words[1] & EXCHANGE_REVERSED ? "reversed, " : "");
        if (words[1] & EXCHANGE_COMBINES) shows |= SHOWS_TYPE | SHOWS_OP;
    }
    if (shows & SHOWS_COUNT) append(&out, "count %" PRIu64 ", ", words[1]);
    if (shows & SHOWS_COUNTS) append(&out, "blocks #%08" PRIx32 ", ", (uint32_t)(words[2] >> 32));
    if (shows & SHOWS_TYPE) append(&out, "%s, ", type_name((uint8_t)(words[0] >> 16)));
    if (shows & SHOWS_OP) append(&out, "%s, ", op);
    if (shows & SHOWS_ROOT) append(&out, "root %d, ", (int)(words[0] >> 32));
    out.text[strlen(out.text) - 2] = '\0';
    append(&out, ")");
    return out;
}

call_text call_describe(const call_record *record) {
    call_text out = describe_arguments(record->words);
    uint8_t forced = (uint8_t)(record->words[0] >> 24);
    if (forced) append(&out, " with COVEY_ALGORITHM forcing choice %d", forced);
    return out;
}
