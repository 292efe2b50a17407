/* branches.c: a search with a branch, and with -DBRANCHLESS the same search without. */
#include <stdint.h>

/* Adds up, for each key, how many of the sorted values are less. `size` is a power of two. */
uint64_t ranks(const uint32_t *values, uint32_t size, const uint32_t *keys, uint32_t count) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t rank = 0;
        for (uint32_t half = size / 2; half > 0; half /= 2) {
#ifdef BRANCHLESS
            rank += half & -(uint32_t)(values[rank + half - 1] < keys[i]);
#else
            if (values[rank + half - 1] < keys[i]) {
                rank += half;
                __asm__ volatile(""); /* or the compiler would make it branchless itself */
            }
#endif
        }
        sum += rank + (values[rank] < keys[i]);
    }
    return sum;
}
