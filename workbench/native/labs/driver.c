/* driver.c: calls a lab's submission on one case.
 *
 *   a case in its file:  [ count | returned | allocations | input | room for the output | guard ]
 *
 * The kernel copies a case in just before the call, and out again after it. So the copying is
 * not traced, no call can see a later case, and the answer that is checked is the traced call's. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "probes/clock.h"

typedef struct {
    uint64_t count, returned, allocations;
} case_header;

static struct driver {
    size_t (*function)(const void *input, size_t count, void *out);
    const volatile uint64_t *allocations; /* the allocation counter's total */
    int cases, results;                   /* files */
    char *memory;                         /* of one case */
    size_t case_bytes, input_at, output_at;
} driver;

static void read_case(size_t index) {
    ssize_t size = (ssize_t)driver.case_bytes;
    if (pread(driver.cases, driver.memory, size, index * size) != size) abort();
}

static size_t call(void) {
    size_t count = ((case_header *)driver.memory)->count;
    return driver.function(driver.memory + driver.input_at, count, driver.memory + driver.output_at);
}

void run_case(size_t index) {
    read_case(index);
    uint64_t before = *driver.allocations;
    case_header *header = (case_header *)driver.memory;
    header->returned = call();
    header->allocations = *driver.allocations - before;
    ssize_t size = (ssize_t)driver.case_bytes;
    if (pwrite(driver.results, driver.memory, size, index * size) != size) abort();
}

uint64_t time_case(size_t index) {
    read_case(index);
    uint64_t start = now_ns();
    call();
    return now_ns() - start;
}
