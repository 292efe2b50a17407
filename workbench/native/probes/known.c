/* known.c: kernels whose cost is known beforehand. They measure the machine (its clock, its
 * memory, a page walk) and they validate the probes: a probe must find what is written here. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

/* The compiler must forget what it knows about `x`, and so cannot fold the work away. */
#define OPAQUE(x) __asm__ volatile("" : "+r"(x))

/* One cycle for each add, since each waits for the last. The step is in a register, because
 * some cores fold a chain of immediate adds at rename. `adds` is a multiple of 32. */
uint64_t add_chain(uint64_t adds) {
    uint64_t sum = 0, step = 1;
    for (uint64_t i = 0; i < adds / 32; i++) {
#if defined(__x86_64__) /* in assembly, so that it is the same chain at -O0 */
        __asm__ volatile(".rept 32\n add %1, %0\n .endr" : "+&r"(sum) : "r"(step) : "cc");
#elif defined(__aarch64__)
        __asm__ volatile(".rept 32\n add %0, %0, %1\n .endr" : "+&r"(sum) : "r"(step));
#else
        OPAQUE(step);
        for (int j = 0; j < 32; j++) {
            sum += step;
            OPAQUE(sum);
        }
#endif
    }
    return sum;
}

/* Exactly two instructions for each turn, on x86-64 and Arm. `turns` is at least 1. */
void counted_loop(uint64_t turns) {
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(turns) : : "cc");
#else
    for (; turns > 1; turns--) OPAQUE(turns);
#endif
}

static uint64_t random_state = 0x9E3779B97F4A7C15;

static inline uint64_t next_random(void) {
    random_state ^= random_state << 13;
    random_state ^= random_state >> 7;
    random_state ^= random_state << 17;
    return random_state;
}

/* One branch for each flip that no predictor can learn, so half of them are missed. */
void flip_coins(uint64_t flips) {
    for (uint64_t i = 0; i < flips; i++)
        if (next_random() >> 63) __asm__ volatile("nop");
}

/* `calls` allocations of 1,000 bytes, by each of libc's four ways in turn. */
void allocate(uint64_t calls) {
    for (uint64_t i = 0; i < calls; i++) {
        void *block = NULL, *none = NULL;
        OPAQUE(none);
        if (i % 4 == 0) block = malloc(1000);
        if (i % 4 == 1) block = calloc(10, 100);
        if (i % 4 == 2) block = realloc(none, 1000);
        if (i % 4 == 3 && posix_memalign(&block, 64, 1000)) return;
        OPAQUE(block);
        free(block);
    }
}

/* A ring of pointers in random order, one in each `stride` bytes: a walk round it loads every
 * node once, each load waits for the last, and no prefetcher can help. */
static char *ring;
static size_t ring_bytes;
static void *position;

enum { LINE = 64, HUGE_PAGE = 2 << 20 };

static void **node_at(char *start, size_t index, size_t stride) {
    /* The line within the stride varies, or all nodes would fall in a few cache sets. */
    size_t line = (index * 0x9E3779B97F4A7C15 >> 40) % (stride / LINE);
    return (void **)(start + index * stride + line * LINE);
}

void free_ring(void) {
    if (ring) munmap(ring, ring_bytes);
    ring = NULL;
    position = NULL;
}

/* Returns 0 if there is no memory. `stride` is a multiple of 64. */
int build_ring(size_t nodes, size_t stride, int huge_pages) {
    free_ring();
    ring_bytes = nodes * stride + 2 * HUGE_PAGE;
    char *mapped = mmap(NULL, ring_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (mapped == MAP_FAILED) return 0;
    ring = mapped;
#ifdef MADV_HUGEPAGE
    madvise(ring, ring_bytes, huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#else
    (void)huge_pages;
#endif
    char *start = ring + (-(uintptr_t)ring & (HUGE_PAGE - 1));
    for (size_t i = 0; i < nodes; i++) *node_at(start, i, stride) = node_at(start, i, stride);
    for (size_t i = nodes - 1; i > 0; i--) { /* Sattolo's shuffle leaves a single cycle */
        void **here = node_at(start, i, stride);
        void **other = node_at(start, next_random() % i, stride);
        void *swapped = *here;
        *here = *other;
        *other = swapped;
    }
    position = node_at(start, 0, stride);
    return 1;
}

void chase(uint64_t steps) {
    void *at = position;
    for (uint64_t i = 0; i < steps; i++) at = *(void **)at;
    position = at;
}

static void evict(const void *line) {
#if defined(__x86_64__)
    __asm__ volatile("clflush (%0); mfence" : : "r"(line) : "memory");
#elif defined(__aarch64__)
    __asm__ volatile("dc civac, %0\n dsb sy" : : "r"(line) : "memory");
#else
    (void)line;
#endif
}

/* Put the whole ring out of every cache, so that the next lap comes from memory. */
void evict_ring(size_t nodes, size_t stride) {
    char *start = ring + (-(uintptr_t)ring & (HUGE_PAGE - 1));
    for (size_t i = 0; i < nodes; i++) evict(node_at(start, i, stride));
}

/* Load the ring's first lines in order of address. No load waits for another. */
void stream(uint64_t lines) {
    const volatile char *start = ring + (-(uintptr_t)ring & (HUGE_PAGE - 1));
    for (uint64_t i = 0; i < lines; i++) (void)start[i * LINE];
}

/* Thousands of mispredictions, page walks and misses in every cache, however large it is.
 * A counter that reads 0 across this does not work. */
void cause_every_event(void) {
    enum { PAGES = 8192, PAGE = 4096 }; /* more than a TLB holds */
    flip_coins(PAGES);
    if (!build_ring(PAGES, PAGE, 0)) return;
    void *at = position;
    for (int i = 0; i < PAGES; i++) {
        void *next = *(void **)at;
        evict(at);
        at = next;
    }
    chase(PAGES);
    OPAQUE(position);
    free_ring();
}
