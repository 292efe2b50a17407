/* callgrind_window.c: windows for a worker that runs under callgrind with instrumentation and
 * collection both off. Closing a window writes its counts to the next numbered file. */
#include <valgrind/callgrind.h>

void warm_window(int open) {
    CALLGRIND_TOGGLE_COLLECT;
    if (!open) CALLGRIND_DUMP_STATS;
}

/* Instrumentation starts with empty caches, so each miss in this window is a first touch. */
void cold_window(int open) {
    if (open) CALLGRIND_START_INSTRUMENTATION;
    warm_window(open);
}
