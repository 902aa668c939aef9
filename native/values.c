/* Counters and metadata. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "api.h"
#include "thread.h"

union number {
    uint64_t bits;
    int64_t integer;
    double real;
};

static enum op element(enum itt_type type, const void *data, size_t i, union number *number)
{
    switch (type) {
    case ITT_S64: number->integer = ((const int64_t *)data)[i]; return OP_SIGNED;
    case ITT_U32: number->integer = ((const uint32_t *)data)[i]; return OP_SIGNED;
    case ITT_S32: number->integer = ((const int32_t *)data)[i]; return OP_SIGNED;
    case ITT_U16: number->integer = ((const uint16_t *)data)[i]; return OP_SIGNED;
    case ITT_S16: number->integer = ((const int16_t *)data)[i]; return OP_SIGNED;
    case ITT_FLOAT: number->real = ((const float *)data)[i]; return OP_FLOAT;
    case ITT_DOUBLE: number->real = ((const double *)data)[i]; return OP_FLOAT;
    default: number->bits = ((const uint64_t *)data)[i]; return OP_UNSIGNED;
    }
}

static struct label *counter_label(domain_t domain, const char *name)
{
    return intern(KIND_COUNTER, high_half(resolve_domain(domain)), 0, name, SIZE_MAX);
}

counter_t counter_create_v3(domain_t domain, const char *name, enum itt_type type)
{
    counter_t counter = &counter_label(domain, name)->handle.counter;
    PUBLISH(counter->type, type);
    return counter;
}

counter_t counter_create_typed(const char *name, const char *domain, enum itt_type type)
{
    return counter_create_v3(domain_create(domain), name, type);
}

counter_t counter_create(const char *name, const char *domain) { return counter_create_typed(name, domain, ITT_U64); }

static struct label *resolve_counter(counter_t counter)
{
    if (!counter)
        return NULL;
    if (ACQUIRE(counter->is_cached))
        return PEEK(counter->cached);
    domain_t domain = domain_create(either_text(counter->domain, counter->wide_domain));
    struct label *label = counter_label(domain, either_text(counter->name, counter->wide_name));
    PUBLISH(counter->cached, (void *)label);
    PUBLISH(counter->is_cached, true);
    return label;
}

/* The running value is kept here, so that it is still right after a pause. */
static void add(struct label *label, double delta)
{
    if (!label)
        return;
    union number old = {.bits = PEEK(label->value)}, sum;
    do
        sum.real = old.real + delta;
    while (!REPLACE(label->value, old.bits, sum.bits));
    if (recording())
        thread_write_event(OP_COUNT, label->record.id, os_ticks(), sum.bits);
}

void counter_set_value(counter_t counter, const void *value)
{
    struct label *label = resolve_counter(counter);
    if (!label || !value)
        return;
    union number number;
    enum op op = element((enum itt_type)PEEK(counter->type), value, 0, &number);
    number.real = op == OP_FLOAT ? number.real : op == OP_SIGNED ? (double)number.integer : (double)number.bits;
    PUBLISH(label->value, number.bits);
    add(label, 0);
}

void counter_inc_delta(counter_t counter, uint64_t delta) { add(resolve_counter(counter), (double)delta); }
void counter_dec_delta(counter_t counter, uint64_t delta) { add(resolve_counter(counter), -(double)delta); }
void counter_inc(counter_t counter) { counter_inc_delta(counter, 1); }
void counter_dec(counter_t counter) { counter_dec_delta(counter, 1); }

void counter_inc_delta_v3(domain_t domain, string_t name, uint64_t delta)
{
    add(counter_label(domain, string_text(name)), (double)delta);
}

void counter_dec_delta_v3(domain_t domain, string_t name, uint64_t delta)
{
    add(counter_label(domain, string_text(name)), -(double)delta);
}

void counter_inc_v3(domain_t domain, string_t name) { counter_inc_delta_v3(domain, name, 1); }
void counter_dec_v3(domain_t domain, string_t name) { counter_dec_delta_v3(domain, name, 1); }

/* The label of a metadata key, or 0 if the value is not to be recorded. */
static uint32_t key_label(domain_t handle, string_t key)
{
    uint64_t domain = resolve_domain(handle);
    return (uint32_t)domain != ROLE_DROP && recording_thread() ? resolve_name(KIND_TEXT, high_half(domain), 0, key) : 0;
}

void metadata_add_with_scope(domain_t domain, int scope, string_t key, enum itt_type type, size_t count,
                             const void *data)
{
    (void)scope;
    uint32_t label = data ? key_label(domain, key) : 0;
    for (size_t i = 0; label && i < count; i++) {
        union number number;
        enum op op = element(type, data, i, &number);
        thread_write_event(op, label, os_ticks(), number.bits);
    }
}

void metadata_str_add_with_scope(domain_t domain, int scope, string_t key, const char *text, size_t length)
{
    (void)scope;
    uint32_t label = text ? key_label(domain, key) : 0;
    if (!label)
        return;
    length = strnlen(text, length && length < LONGEST_TEXT ? length : LONGEST_TEXT);
    for (size_t done = 0; done < length; done += 16) {
        uint64_t piece[2] = {0};
        memcpy(piece, text + done, length - done < 16 ? length - done : 16);
        thread_write_event(OP_BYTES, 0, piece[0], piece[1]);
    }
    thread_write_event(OP_TEXT, label, os_ticks(), length);
}

void metadata_add(domain_t domain, struct itt_id id, string_t key, enum itt_type type, size_t count, const void *data)
{
    (void)id;
    metadata_add_with_scope(domain, 0, key, type, count, data);
}

void metadata_str_add(domain_t domain, struct itt_id id, string_t key, const char *text, size_t length)
{
    (void)id;
    metadata_str_add_with_scope(domain, 0, key, text, length);
}

void formatted_metadata_add(domain_t handle, string_t format, ...)
{
    uint64_t domain = resolve_domain(handle);
    const char *pattern = (uint32_t)domain == ROLE_DROP ? NULL : string_text(format);
    if (!pattern)
        return;
    char text[LONGEST_TEXT];
    va_list values;
    va_start(values, format);
    int length = vsnprintf(text, sizeof text, pattern, values);
    va_end(values);
    if (length >= 0 && !((uint32_t)domain == ROLE_RENAME && task_rename(domain, text)))
        metadata_str_add_with_scope(handle, 0, format, text, 0);
}
