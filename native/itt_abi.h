/* The part of the ITT ABI that a collector needs. tests/native checks it against a real static part. */
#pragma once

#include "os.h"

/* ITT reserves a few fields of each handle for the collector. `cached` is one of them, and starts as 0.
 * On Windows, a handle that was made before the collector was loaded may have only its wide name. */

struct itt_domain {
    volatile int enabled; /* clients skip the call when this is 0 */
    const char *name;
    void *wide_name;
    int reserved;
    uint64_t cached;
    void *next;
};

struct itt_string {
    const char *text;
    void *wide_text;
    int reserved;
    uint64_t cached;
    void *next;
};

struct itt_counter {
    const char *name;
    void *wide_name;
    const char *domain;
    void *wide_domain;
    int type;
    long is_cached; /* ITT's `index`: the static part leaves the reserved fields after it uninitialised */
    int reserved;
    void *cached;
};

struct itt_id {
    uint64_t part[3];
};

enum itt_type { ITT_UNKNOWN, ITT_U64, ITT_S64, ITT_U32, ITT_S32, ITT_U16, ITT_S16, ITT_FLOAT, ITT_DOUBLE };

typedef void (*itt_function)(void);

struct itt_api {
    const char *name; /* NULL ends the table */
    itt_function *slot;
    itt_function initial, fallback;
    int group;
};

/* The head of the state that each static part keeps. */
struct itt_global {
    unsigned char magic[8];
    unsigned long version[3];
    long state[3];
    os_itt_mutex mutex;
    void *library, *error_handler, *library_path;
    struct itt_api *api;
};

_Static_assert(sizeof(void *) == 8, "the collector is loaded through INTEL_LIBITTNOTIFY64");
