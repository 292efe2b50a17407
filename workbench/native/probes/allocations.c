/* allocations.c: preloaded into a worker, it counts what reaches glibc's allocator.
 * It cannot see Python's pool of small objects, nor an allocator linked into a library. */
#include <errno.h>
#include <malloc.h>
#include <stdint.h>

/* glibc's own names for the real functions. Asking dlsym instead would itself allocate. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static int counting;
uint64_t allocation_calls, allocation_bytes;

void allocation_window(int open) {
    if (open) {
        allocation_calls = 0;
        allocation_bytes = 0;
    }
    counting = open;
}

/* How much glibc has taken from the system: memory that grows without it has another source. */
size_t heap_bytes(void) {
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 heap = mallinfo2();
#else
    struct mallinfo heap = mallinfo();
#endif
    return (size_t)heap.arena + (size_t)heap.hblkhd;
}

static inline void count(size_t size) {
    if (!counting) return;
    __atomic_fetch_add(&allocation_calls, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&allocation_bytes, size, __ATOMIC_RELAXED);
}

void *malloc(size_t size) {
    count(size);
    return __libc_malloc(size);
}

void *calloc(size_t items, size_t size) {
    count(items * size);
    return __libc_calloc(items, size);
}

void *realloc(void *block, size_t size) {
    count(size);
    return __libc_realloc(block, size);
}

void *memalign(size_t alignment, size_t size) {
    count(size);
    return __libc_memalign(alignment, size);
}

void *aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

int posix_memalign(void **block, size_t alignment, size_t size) {
    if (alignment < sizeof(void *) || alignment & (alignment - 1)) return EINVAL;
    void *found = memalign(alignment, size);
    if (!found) return ENOMEM;
    *block = found;
    return 0;
}
