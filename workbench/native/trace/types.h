/* types.h: what Python and the simulator tell each other. cffi parses it: declarations only. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* ---- The program, as the translator describes it ---- */

typedef enum { LOAD, STORE, UPDATE, PREFETCH } access_kind;
typedef enum { NO_BRANCH, CONDITIONAL, DIRECT, INDIRECT, RETURN } branch_kind;
typedef enum { INTEGER, MULTIPLIER, VECTOR, BRANCHES, LOADS, STORES, UNITS } unit;

/* A memory operand: base + index * scale + displacement, for each lane that its mask allows.
 * A field that ends in `_at` is where a register's value lies among its block's, or -1. */
typedef struct {
    uint64_t displacement;
    int16_t base_at, index_at, mask_at, repeats_at;
    uint16_t bytes;
    uint8_t kind, scale, lanes, index_bytes;
    uint8_t delay; /* by how many cycles it is slower than the simplest load */
    bool index_is_signed;
    bool mask_is_bits; /* else it is the sign of each lane of a vector */
} operand;

/* Registers are small numbers, and a list of them ends with 0. */
typedef struct {
    uint8_t sources[8], address_sources[4], results[6];
    uint8_t updated_base; /* a register that steps on without waiting for the access */
    uint8_t code_line;    /* the low bits of the number of the line that it lies in */
    uint8_t latency, unit, unit_uses;
    uint8_t slots; /* of the core's width and window; 0 if fused with the one before */
    uint8_t branch, operand_count;
    operand operands[2];
} instruction;

/* Instructions that run one after another. Only the last can branch. */
typedef struct {
    uint32_t first, count, words;
    uint32_t branch; /* a number for the last, which blocks that overlap share */
    uint64_t end;    /* the address after it */
} block;

/* ---- The machine ---- */

typedef enum { L1, L2, L3, MEMORY, LEVELS } level;
typedef enum { TLB_HIT, SECOND_TLB_HIT, WALK } translation;

typedef enum { RIGHT, RIGHT_LATE, WRONG } guess;

typedef struct {
    uint32_t entries, ways;
} shape;

typedef struct {
    shape caches[3], tlbs[2];
    uint32_t predictor_entries;
    uint32_t page_tables; /* that a walk reads: in a virtual machine, the host's too */
} structures;

/* Times are in cycles. */
typedef struct {
    double width, latency[LEVELS];
    double penalty, correction, forwarding, second_tlb, walk, memory_line;
    uint32_t per_cycle[UNITS], fetch_width, window, scheduler, store_queue, miss_buffers;
    bool perfect_predictor, perfect_tlb;
} timing;

/* ---- What the simulator counts ---- */

typedef enum { ISSUE, MISPREDICTIONS, WAIT_L2, WAIT_L3, WAIT_MEMORY, WALKS, CHAINS, CAUSES } cause;

/* All are doubles, so that Python reads them as one array. */
typedef struct {
    double accesses, misses[3], tlb_misses, walks, stall_cycles;
    double used_bytes; /* of the lines that its L1 misses fetched */
} data_counts;

typedef struct {
    double executions, cycles, mispredictions;
    data_counts data;
} code_counts;

/* A range of addresses that holds records. Each offset in a record has counts of its own. */
typedef struct {
    uint64_t start, end;
    uint32_t record_bytes, first_counts;
} region;

typedef struct {
    uint64_t address;
    uint32_t instruction, bytes, level, translation;
    double start, end;
} timed_load;

enum { MOST_CORES = 8, CURVE_POINTS = 14, CURVE_WAYS = 8 };

typedef struct {
    uint64_t tlb_misses_if[2], walks_if[2]; /* all pages were small, or all huge */
    uint64_t lines_touched, pages_touched;
    uint64_t cache_curve[CURVE_POINTS], tlb_curve[CURVE_POINTS];
    double walk_cycles;
} totals;

typedef enum { WARMING, WARMING_CORES, COUNTING } stage_of_run;

/* Python owns the arrays, and sets and reads these fields between stretches of the trace. */
typedef struct {
    const block *blocks;
    const instruction *instructions;
    const region *regions, *huge_regions; /* both in order of address */
    uint32_t region_count, huge_region_count;
    stage_of_run stage;
    bool counts_footprint;
    uint64_t simulated; /* instructions, in all stages */
    totals totals;
    code_counts *code;
    data_counts *data; /* the first is for addresses in no region */
    timed_load *loads;
    uint32_t load_count, most_loads;
} simulation;
