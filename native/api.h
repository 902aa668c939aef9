/* The ITT functions that the collector implements, each under its ITT name less "__itt_". */
#pragma once

#include "labels.h"

#define LONGEST_TEXT 4096 /* bytes of metadata */

typedef struct itt_domain *domain_t;
typedef struct itt_string *string_t;
typedef struct itt_counter *counter_t;

/* bind.c */
bool collector_is_ready(void); /* whether a client has started it */

/* tasks.c */
void task_begin(domain_t domain, struct itt_id id, struct itt_id parent, string_t name);
void task_begin_fn(domain_t domain, struct itt_id id, struct itt_id parent, void *function);
void task_end(domain_t domain);
bool task_rename(uint64_t domain, const char *name);

/* events.c */
void task_begin_overlapped(domain_t domain, struct itt_id id, struct itt_id parent, string_t name);
void task_end_overlapped(domain_t domain, struct itt_id id);
void region_begin(domain_t domain, struct itt_id id, struct itt_id parent, string_t name);
void region_end(domain_t domain, struct itt_id id);
void frame_begin_v3(domain_t domain, struct itt_id *id);
void frame_end_v3(domain_t domain, struct itt_id *id);
void frame_submit_v3(domain_t domain, struct itt_id *id, uint64_t begin, uint64_t end);
uint64_t get_timestamp(void);
int event_create(const char *name, int length);
int event_start(int event);
int event_end(int event);
void marker(domain_t domain, struct itt_id id, string_t name, int scope);
void thread_set_name(const char *name);
void pause_collection(void);
void resume_collection(void);
void pause_scoped(int scope);
void resume_scoped(int scope);
void detach(void);
void thread_ignore(void);
void foreign_clock(void);

/* values.c */
counter_t counter_create(const char *name, const char *domain);
counter_t counter_create_typed(const char *name, const char *domain, enum itt_type type);
counter_t counter_create_v3(domain_t domain, const char *name, enum itt_type type);
void counter_set_value(counter_t counter, const void *value);
void counter_inc(counter_t counter);
void counter_dec(counter_t counter);
void counter_inc_delta(counter_t counter, uint64_t delta);
void counter_dec_delta(counter_t counter, uint64_t delta);
void counter_inc_v3(domain_t domain, string_t name);
void counter_dec_v3(domain_t domain, string_t name);
void counter_inc_delta_v3(domain_t domain, string_t name, uint64_t delta);
void counter_dec_delta_v3(domain_t domain, string_t name, uint64_t delta);
void metadata_add(domain_t domain, struct itt_id id, string_t key, enum itt_type type, size_t count, const void *data);
void metadata_add_with_scope(domain_t domain, int scope, string_t key, enum itt_type type, size_t count,
                             const void *data);
void metadata_str_add(domain_t domain, struct itt_id id, string_t key, const char *text, size_t length);
void metadata_str_add_with_scope(domain_t domain, int scope, string_t key, const char *text, size_t length);
void formatted_metadata_add(domain_t domain, string_t format, ...);

/* wide.c */
domain_t domain_create_wide(const void *name);
string_t string_handle_create_wide(const void *text);
void thread_set_name_wide(const void *name);
int event_create_wide(const void *name, int length);
counter_t counter_create_wide(const void *name, const void *domain);
counter_t counter_create_typed_wide(const void *name, const void *domain, enum itt_type type);
counter_t counter_create_v3_wide(domain_t domain, const void *name, enum itt_type type);
void metadata_str_add_wide(domain_t domain, struct itt_id id, string_t key, const void *text, size_t length);
void metadata_str_add_with_scope_wide(domain_t domain, int scope, string_t key, const void *text, size_t length);
