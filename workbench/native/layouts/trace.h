/* trace.h: record every load from a stage's tables. Include it, then the stage, then trace_end.h.
 *
 * The compiler is asked to call a hook before each load, as it would for a sanitizer. These are the
 * hooks. They keep the loads that fall in the stage's arena, and the code that made each.
 * Gives `traced_loads`. Needs the compiler flags of tracing.py. */
#pragma once
#include <dlfcn.h>

#include "memory/pages.h"

#ifdef __clang__
#define UNTRACED __attribute__((no_sanitize("coverage"), noinline))
#else
#define UNTRACED __attribute__((no_sanitize("kernel-address"), noinline))
#endif

enum { MOST_LOADS = 1 << 20 }; /* `tracing.py` refuses a trace that reaches it */

/* Offset in the tables, size, and offset in the binary. Python reads these with ctypes. */
uint64_t traced_loads[MOST_LOADS][3], traced_count, traced_span;
static const arena *traced_arena;

/* The arena's mappings count as one range, oldest first, each from a page of its own. */
UNTRACED static void note_load(const void *address, size_t size, const void *code) {
    if (!traced_arena) return;
    bool found = false;
    uint64_t offset = 0, span = 0;
    for (const mapping *at = traced_arena->mappings; at; at = at->next) {
        size_t pages = (at->used + 4095) / 4096 * 4096;
        span += pages;
        offset += found ? pages : 0;
        if ((uintptr_t)address - (uintptr_t)at->start < at->used) {
            found = true;
            offset = (const char *)address - at->start;
        }
    }
    Dl_info binary;
    if (!found || traced_count == MOST_LOADS || !dladdr(code, &binary)) return;
    uint64_t *load = traced_loads[traced_count];
    traced_count++;
    load[0] = offset;
    load[1] = size;
    load[2] = (const char *)code - 1 - (const char *)binary.dli_fbase;
    traced_span = span;
}

#define CALLER __builtin_return_address(0)
#define HOOKS(size)                                                                           \
    UNTRACED void __sanitizer_cov_load##size(void *at) { note_load(at, size, CALLER); }       \
    UNTRACED void __asan_load##size##_noabort(void *at) { note_load(at, size, CALLER); }      \
    UNTRACED void __asan_store##size##_noabort(void *at) { (void)at; }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
UNTRACED void __asan_loadN_noabort(void *at, long size) { note_load(at, size, CALLER); }
UNTRACED void __asan_storeN_noabort(void *at UNUSED, long size UNUSED) {}
UNTRACED void __asan_handle_no_return(void) {}
UNTRACED void __sanitizer_cov_trace_pc(void) {}

/* libc is compiled without the hooks. */
UNTRACED __attribute__((unused)) static int traced_memcmp(const void *a, const void *b,
                                                          size_t size) {
    note_load(a, size, CALLER);
    note_load(b, size, CALLER);
    return memcmp(a, b, size);
}
#define memcmp traced_memcmp
