/* simulator.c: play a trace through the caches, TLBs and predictor, and then through the core.
 *
 *   trace:  [ block | the values of its address registers ... | where it went next ] [ block | ...
 *
 * What hits and what is mispredicted does not depend on time, so several cores with other timings
 * can share those answers. The first core is the machine, and the rest are what-ifs. */
#include <string.h>

#include "trace/core.h"
#include "trace/predictor.h"
#include "trace/tlb.h"

enum { LINE = 1 << LINE_BITS, MOST_ACCESSES = 64, WATCHED_LINES = 1 << 14 };

typedef struct {
    uint64_t line, used; /* a bit for each byte that was touched since the line was fetched */
} line_use;

typedef struct {
    simulation shown; /* first, so that Python can hold a pointer to it alone */
    cache caches[3], every_line, every_page;
    tlb tlb, tlb_if[2];
    recent_pages recent_pages;
    uint32_t page_tables;
    prefetcher prefetcher;
    predictor predictor;
    curve cache_curve, tlb_curve;
    line_use uses[WATCHED_LINES];
    core cores[MOST_CORES];
    int core_count;
    line_access accesses[MOST_ACCESSES]; /* of the instruction at hand */
    int access_count;
} simulator;

/* It lives as long as the process, which is forked for one cell. */
simulation *new_simulation(const structures *sizes, const timing *timings, int count) {
    simulator *self = calloc(1, sizeof *self);
    if (!self) abort();
    for (level at = L1; at < MEMORY; at++) self->caches[at] = new_cache(sizes->caches[at]);
    self->every_line = new_cache((shape){1 << 20, 16});
    self->every_page = new_cache((shape){1 << 18, 16});
    self->tlb = new_tlb(sizes->tlbs);
    for (int is_huge = 0; is_huge < 2; is_huge++) self->tlb_if[is_huge] = new_tlb(sizes->tlbs);
    self->page_tables = sizes->page_tables;
    start_predictor(&self->predictor, sizes->predictor_entries);
    start_curve(&self->cache_curve, 16384 / LINE);
    start_curve(&self->tlb_curve, 32);
    self->core_count = count;
    for (int i = 0; i < count; i++) start_core(&self->cores[i], &timings[i]);
    return &self->shown;
}

const double *cycles_of(simulation *shown, int core) {
    return ((simulator *)shown)->cores[core].cycles;
}

static inline const region *region_of(const region *regions, uint32_t count, uint64_t address) {
    if (count == 0) return NULL;
    while (count > 1) {
        uint32_t half = count / 2;
        regions += regions[half].start <= address ? half : 0;
        count -= half;
    }
    return regions->start <= address && address < regions->end ? regions : NULL;
}

static inline data_counts *counts_for(const simulation *shown, uint64_t address) {
    const region *table = region_of(shown->regions, shown->region_count, address);
    if (!table) return &shown->data[0];
    return &shown->data[table->first_counts + (address - table->start) % table->record_bytes];
}

/* How many bytes of its line this access is the first to touch. */
static inline int newly_used(simulator *self, const line_access *to) {
    uint64_t line = to->address >> LINE_BITS;
    line_use *use = &self->uses[line % WATCHED_LINES];
    if (to->level != L1) *use = (line_use){line, 0};
    if (use->line != line || to->of->kind == PREFETCH) return 0;
    uint64_t bytes = ~0ULL >> (LINE - to->bytes) << to->address % LINE;
    int count = __builtin_popcountll(bytes & ~use->used);
    use->used |= bytes;
    return count;
}

static inline void tally(data_counts *counts, const line_access *to, int used_bytes) {
    counts->accesses++;
    counts->used_bytes += used_bytes;
    for (int missed = L1; missed < to->level; missed++) counts->misses[missed]++;
    counts->tlb_misses += to->translation != TLB_HIT;
    counts->walks += to->translation == WALK;
}

/* Look a page up in the TLBs, and in those of other sizes. */
static void touch_page(simulator *self, line_access *to) {
    simulation *shown = &self->shown;
    bool is_huge = region_of(shown->huge_regions, shown->huge_region_count, to->address);
    uint64_t page = page_of(to->address, is_huge);
    to->translation = translate(&self->tlb, page);
    for (uint32_t table = 0; to->translation == WALK && table < 2; table++) {
        bool is_read = table < self->page_tables;
        to->page_table_levels[table] = is_read ? read_page_table(self->caches, page, table) : L2;
    }

    add_to_curve(&self->tlb_curve, to->address >> PAGE_BITS, shown->totals.tlb_curve);
    for (int all_huge = 0; all_huge < 2; all_huge++) {
        translation found = translate(&self->tlb_if[all_huge], page_of(to->address, all_huge));
        shown->totals.tlb_misses_if[all_huge] += found != TLB_HIT;
        shown->totals.walks_if[all_huge] += found == WALK;
        if (!all_huge && found != TLB_HIT) self->recent_pages.misses++;
    }
}

static inline void touch_line(simulator *self, uint32_t by, line_access *to) {
    simulation *shown = &self->shown;
    uint64_t line = to->address >> LINE_BITS, page = to->address >> PAGE_BITS;
    to->translation = TLB_HIT;
    if (!was_just_used(&self->recent_pages, page)) touch_page(self, to);
    to->level = fetch_line(self->caches, line);
    to->was_prefetched = to->level != L1 && was_prefetched(&self->prefetcher, line);
    add_to_curve(&self->cache_curve, line, shown->totals.cache_curve);
    if (shown->stage != COUNTING) return;

    int used_bytes = newly_used(self, to);
    to->counts = counts_for(shown, to->address);
    tally(to->counts, to, used_bytes);
    tally(&shown->code[by].data, to, used_bytes);
    if (to->translation == WALK) shown->totals.walk_cycles += walk_cycles(&self->cores->is, to);
    if (!shown->counts_footprint) return;
    shown->totals.lines_touched += !hits(&self->every_line, line);
    shown->totals.pages_touched += !hits(&self->every_page, page);
}

static inline void note_loads(simulator *self, uint32_t by, const journey *journeys) {
    simulation *shown = &self->shown;
    for (int i = 0; i < self->access_count && shown->load_count < shown->most_loads; i++) {
        const line_access *to = &self->accesses[i];
        if (to->of->kind == STORE) continue;
        shown->loads[shown->load_count] = (timed_load){
            to->address, by, to->bytes, to->level, to->translation, journeys[i].start, journeys[i].end};
        shown->load_count++;
    }
}

/* Give the cores an instruction, with the accesses that have been gathered for it. */
static inline void time_instruction(simulator *self, uint32_t number, bool is_taken, guess was) {
    simulation *shown = &self->shown;
    const instruction *it = &shown->instructions[number];
    journey journeys[MOST_ACCESSES];
    for (int i = 0; shown->stage != WARMING && i < self->core_count; i++) {
        delay found = run(&self->cores[i], it, self->accesses, self->access_count, journeys,
                          is_taken, was);
        if (i > 0) continue;
        note_loads(self, number, journeys);
        if (shown->stage != COUNTING) continue;
        shown->code[number].cycles += found.cycles;
        shown->code[number].data.stall_cycles += found.stall_cycles;
        if (found.slowest) found.slowest->counts->stall_cycles += found.stall_cycles;
    }
    self->access_count = 0;
}

static inline uint64_t value_at(const char *values, int at, int bytes, bool is_signed) {
    if (at < 0) return 0;
    uint64_t value;
    memcpy(&value, values + at, sizeof value);
    if (bytes == 8) return value;
    return is_signed ? (uint64_t)(int32_t)value : (uint32_t)value;
}

static inline bool is_active(const operand *of, const char *values, int lane) {
    if (of->mask_at < 0) return true;
    if (of->mask_is_bits) return value_at(values, of->mask_at, 8, false) >> lane & 1;
    return values[of->mask_at + (lane + 1) * of->bytes - 1] & 0x80;
}

static inline void touch_operand(simulator *self, uint32_t by, const operand *of, const char *values) {
    uint64_t base = value_at(values, of->base_at, 8, false) + of->displacement;
    uint64_t bytes = of->bytes;
    if (of->repeats_at >= 0) bytes *= value_at(values, of->repeats_at, 8, false);
    for (int lane = 0; lane < of->lanes; lane++) {
        if (!is_active(of, values, lane)) continue;
        int index_at = of->index_at + lane * of->index_bytes;
        uint64_t index = value_at(values, index_at, of->index_bytes, of->index_is_signed);
        uint64_t address = base + index * of->scale;
        for (uint64_t left = bytes; left > 0;) {
            uint64_t in_line = LINE - address % LINE;
            if (in_line > left) in_line = left;
            /* A long copy is timed as several instructions. */
            if (self->access_count == MOST_ACCESSES) time_instruction(self, by, false, RIGHT);
            line_access *to = &self->accesses[self->access_count];
            self->access_count++;
            to->address = address;
            to->bytes = in_line;
            to->of = of;
            touch_line(self, by, to);
            address += in_line;
            left -= in_line;
        }
    }
}

static inline void play_block(simulator *self, const block *it, const char *values, uint64_t next) {
    simulation *shown = &self->shown;
    for (uint32_t number = it->first; number < it->first + it->count; number++) {
        const instruction *each = &shown->instructions[number];
        for (int i = 0; i < each->operand_count; i++)
            touch_operand(self, number, &each->operands[i], values);
        bool is_taken = each->branch != NO_BRANCH && next != it->end;
        predictor *predictor = &self->predictor;
        guess was = RIGHT;
        if (each->branch == CONDITIONAL) was = guess_direction(predictor, it->branch, is_taken);
        if (each->branch == INDIRECT && mispredicts_target(predictor, it->branch, next)) was = WRONG;
        if (shown->stage == WARMING) {
            self->access_count = 0;
            continue;
        }
        time_instruction(self, number, is_taken, was);
        if (shown->stage != COUNTING) continue;
        shown->code[number].executions++;
        shown->code[number].mispredictions += was == WRONG;
    }
    shown->simulated += it->count;
}

void simulate(simulation *shown, const uint64_t *trace, const uint64_t *end) {
    while (trace < end) {
        const block *it = &shown->blocks[trace[0]];
        play_block((simulator *)shown, it, (const char *)(trace + 1), trace[1 + it->words]);
        trace += it->words + 2;
    }
}
