/* On Windows, each function that takes text has a twin for UTF-16. */
#include <stdlib.h>

#include "api.h"

static const char *whole(const void *wide) { return text_of_wide(wide, SIZE_MAX); }

domain_t domain_create_wide(const void *name) { return domain_create(whole(name)); }

string_t string_handle_create_wide(const void *text) { return string_handle_create(whole(text)); }

void thread_set_name_wide(const void *name) { thread_set_name(whole(name)); }

int event_create_wide(const void *name, int length)
{
    return event_create(text_of_wide(name, length > 0 ? (size_t)length : SIZE_MAX), 0);
}

counter_t counter_create_wide(const void *name, const void *domain)
{
    return counter_create(whole(name), whole(domain));
}

counter_t counter_create_typed_wide(const void *name, const void *domain, enum itt_type type)
{
    return counter_create_typed(whole(name), whole(domain), type);
}

counter_t counter_create_v3_wide(domain_t domain, const void *name, enum itt_type type)
{
    return counter_create_v3(domain, whole(name), type);
}

/* A value is not kept as a name is: there may be no end of them. */
void metadata_str_add_with_scope_wide(domain_t domain, int scope, string_t key, const void *text, size_t length)
{
    char *narrow = text ? os_narrow(text, length && length < LONGEST_TEXT ? length : LONGEST_TEXT) : NULL;
    metadata_str_add_with_scope(domain, scope, key, narrow, 0);
    free(narrow);
}

void metadata_str_add_wide(domain_t domain, struct itt_id id, string_t key, const void *text, size_t length)
{
    (void)id;
    metadata_str_add_with_scope_wide(domain, 0, key, text, length);
}
