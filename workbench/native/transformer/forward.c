/* forward.c: a BERT encoder's forward pass on a ragged batch. Python embeds and pools.
 *
 * Only attention looks across tokens. Everything from one layer's attention to the next's is
 * done for a block of rows at a time, so the work falls into phases:
 *
 *     blocks | heads | blocks | heads | ... | blocks
 *
 * Threads take the items in that order. An item waits only for the earlier items of its own
 * sequences, so in a batch of several, one thread starts a phase while another ends the last.
 *
 * A batch of one block is too small to share so: each thread would read all the weights for a few
 * rows. There the threads share the columns of each matrix, and meet after each step.
 *
 * Gives: `new_workspace`, `free_workspace` and `forward`. */
#include <sched.h>

#include "memory/pages.h"
#include "tokenizer/library/threads.h"
#include "transformer/attention.h"

#define MOST_PARTS 4  /* of a matrix, since each rounds all of its input */
#define FEWEST_ROWS 6 /* that are worth a thread */

typedef struct {
    rounded_rows rounded;
    attention_scratch attention;
    float *inner;
} thread_scratch;

typedef struct workspace {
    size_t threads, allocations;
    bool out_of_memory;
    float *qkv, *context;
    atomic_uint *progress; /* of each sequence: its rows and heads that are done, in all layers */
    thread_scratch scratches[MAX_THREADS];
    void *allocated[3 + 8 * MAX_THREADS];
} workspace;

typedef struct {
    const transformer *model;
    workspace *space;
    float *hidden, *cls_rows;
    const int32_t *offsets;
    size_t sequences, blocks, threads;
    atomic_size_t taken, done;
} pass;

static void *zeroed_words(workspace *space, size_t count) {
    void *start = NULL;
    bool is_large = 4 * count >= HUGE_PAGE / 2; /* attention reads it down its columns */
    size_t unit = is_large ? HUGE_PAGE : CACHE_LINE, bytes = round_up(4 * count, unit);
    if (posix_memalign(&start, unit, bytes)) {
        space->out_of_memory = true;
        return NULL;
    }
#ifdef MADV_HUGEPAGE
    if (is_large) madvise(start, bytes, MADV_HUGEPAGE);
#endif
    space->allocated[space->allocations] = start;
    space->allocations++;
    return memset(start, 0, 4 * count);
}

void free_workspace(workspace *space) {
    FOR(i, space->allocations) free(space->allocated[i]);
    free(space);
}

/* For batches of up to `tokens`, in sequences of up to `longest`. NULL if memory is short. */
workspace *new_workspace(const transformer *model, size_t tokens, size_t longest,
                         size_t threads) {
    workspace *space = calloc(1, sizeof *space);
    if (!space) return NULL;
    size_t widest = MAX(model->width, model->inner_width), size = model->width / model->heads;
    size_t keys = longest + ATTENTION_ROWS, across = QUERY_VECTORS * LANES;
    space->threads = MIN(threads, MAX_THREADS);
    space->qkv = zeroed_words(space, tokens * 3 * model->width);
    space->context = zeroed_words(space, tokens * model->width);
    space->progress = zeroed_words(space, tokens);
    FOR(thread, space->threads) {
        thread_scratch *scratch = space->scratches + thread;
        scratch->inner = zeroed_words(space, BLOCK_ROWS * model->inner_width);
        scratch->rounded.words = zeroed_words(space, BLOCK_ROWS * widest / 2);
        scratch->rounded.rotated = zeroed_words(space, widest);
        scratch->attention.keys = zeroed_words(space, keys * size / 2);
        scratch->attention.values = zeroed_words(space, keys * size / 2);
        scratch->attention.queries = zeroed_words(space, size * across / 2);
        scratch->attention.weights = zeroed_words(space, keys * across / 2);
        scratch->attention.scores = zeroed_words(space, keys * across);
    }
    if (!space->out_of_memory) return space;
    free_workspace(space);
    return NULL;
}

/* If only each sequence's first token is wanted, the last layer computes nothing else. */
static bool keeps_only_cls(const pass *p, size_t layers_done) {
    return p->cls_rows && layers_done == p->model->depth;
}

static span rows_of(const pass *p, size_t layers_done, size_t block) {
    size_t total = keeps_only_cls(p, layers_done) ? p->sequences : (size_t)p->offsets[p->sequences];
    size_t tiles = (total + TILE_ROWS - 1) / TILE_ROWS;
    return (span){tiles * block / p->blocks * TILE_ROWS,
                  MIN(tiles * (block + 1) / p->blocks * TILE_ROWS, total)};
}

/* From one attention to the next. */
typedef enum { ATTENTION_OUTPUT, ATTENTION_NORM, UP, DOWN, OUTPUT_NORM, QKV, STEPS } block_step;

/* One of so many `parts` of a step. The embeddings take the place of a layer before the first. */
static void do_step(const pass *p, rounded_rows *rounded, float *inner, size_t layers_done,
                    span own, block_step step, size_t part, size_t parts) {
    const transformer *model = p->model;
    size_t rows = own.end - own.start, width = model->width;
    float *x = (keeps_only_cls(p, layers_done) ? p->cls_rows : p->hidden) + own.start * width;
    const layer *last = layers_done ? model->layers + layers_done - 1 : NULL;
    size_t first = rows * part / parts, count = rows * (part + 1) / parts - first;
    if (step == QKV) {
        if (layers_done == model->depth) return;
        float *qkv = p->space->qkv + own.start * 3 * width;
        apply_linear(&model->layers[layers_done].qkv, x, qkv, rows, STORE, part, parts, rounded);
    } else if (step == OUTPUT_NORM) {
        layer_norm norm = last ? last->output_norm : model->embedding_norm;
        normalize_rows(norm, x + first * width, count, width, model->epsilon);
    } else if (!last) {
        return;
    } else if (step == ATTENTION_OUTPUT) {
        const float *context = p->space->context + own.start * width;
        apply_linear(&last->attention_output, context, x, rows, ADD, part, parts, rounded);
    } else if (step == ATTENTION_NORM) {
        normalize_rows(last->attention_norm, x + first * width, count, width, model->epsilon);
    } else if (step == UP) {
        apply_linear(&last->up, x, inner, rows, STORE_GELU, part, parts, rounded);
    } else {
        apply_linear(&last->down, inner, x, rows, ADD, part, parts, rounded);
    }
}

static void do_head(const pass *p, thread_scratch *scratch, size_t layers_done, size_t item) {
    size_t width = p->model->width, size = width / p->model->heads;
    size_t sequence = item / p->model->heads, column = item % p->model->heads * size;
    size_t start = p->offsets[sequence], length = p->offsets[sequence + 1] - start;
    const float *from = p->space->qkv + start * 3 * width + column;
    head h = {.queries = from, .keys = from + width, .values = from + 2 * width,
              .length = length, .size = size, .stride = 3 * width};
    if (keeps_only_cls(p, layers_done + 1)) {
        size_t at = sequence * width + column;
        memcpy(p->cls_rows + at, p->hidden + start * width + column, size * sizeof(float));
        attend(h, &scratch->attention, 1, p->space->context + at, width);
    } else {
        attend(h, &scratch->attention, length, p->space->context + start * width + column, width);
    }
}

static size_t length_of(const pass *p, size_t sequence) {
    return p->offsets[sequence + 1] - p->offsets[sequence];
}

/* The sequence that a row belongs to. */
static size_t owner_of(const pass *p, size_t row) {
    span among = {0, p->sequences};
    while (among.end - among.start > 1) {
        size_t middle = (among.start + among.end) / 2;
        if ((size_t)p->offsets[middle] <= row) among.start = middle;
        else among.end = middle;
    }
    return among.start;
}

/* Until a sequence has been through so many phases of blocks, and so many of heads. */
static void wait_for(const pass *p, size_t sequence, size_t block_phases, size_t head_phases) {
    size_t needed = block_phases * length_of(p, sequence) + head_phases * p->model->heads;
    while (atomic_load(p->space->progress + sequence) < needed) sched_yield();
}

static void run_block(const pass *p, thread_scratch *scratch, size_t layers_done, size_t block) {
    span rows = rows_of(p, layers_done, block), sequences = rows;
    if (rows.start >= rows.end) return;
    if (!keeps_only_cls(p, layers_done))
        sequences = (span){owner_of(p, rows.start), owner_of(p, rows.end - 1) + 1};
    for (size_t s = sequences.start; s < sequences.end; s++)
        wait_for(p, s, layers_done, layers_done);
    FOR(step, STEPS) do_step(p, &scratch->rounded, scratch->inner, layers_done, rows, step, 0, 1);
    if (layers_done == p->model->depth) return;
    for (size_t s = sequences.start; s < sequences.end; s++) {
        size_t start = p->offsets[s], end = p->offsets[s + 1];
        atomic_fetch_add(p->space->progress + s, MIN(end, rows.end) - MAX(start, rows.start));
    }
}

static void run_head(const pass *p, thread_scratch *scratch, size_t layers_done, size_t item) {
    size_t sequence = item / p->model->heads;
    wait_for(p, sequence, layers_done + 1, layers_done);
    /* The first tokens' results go side by side, over a row that another sequence owns. */
    if (keeps_only_cls(p, layers_done + 1))
        wait_for(p, owner_of(p, sequence), layers_done + 1, layers_done);
    do_head(p, scratch, layers_done, item);
    atomic_fetch_add(p->space->progress + sequence, 1);
}

static void share_rows(void *argument, size_t thread, size_t unused) {
    (void)unused;
    pass *p = argument;
    size_t each_layer = p->blocks + p->sequences * p->model->heads;
    size_t items = p->model->depth * each_layer + p->blocks;
    while (true) {
        size_t item = atomic_fetch_add(&p->taken, 1);
        if (item >= items) return;
        size_t layers_done = item / each_layer, place = item % each_layer;
        if (place < p->blocks) run_block(p, p->space->scratches + thread, layers_done, place);
        else run_head(p, p->space->scratches + thread, layers_done, place - p->blocks);
    }
}

static void share_columns(void *argument, size_t thread, size_t unused) {
    (void)unused;
    pass *p = argument;
    thread_scratch *scratch = p->space->scratches + thread;
    size_t of_steps = STEPS * p->threads, each_layer = of_steps + p->sequences * p->model->heads;
    size_t items = p->model->depth * each_layer + of_steps;
    while (true) {
        size_t item = atomic_fetch_add(&p->taken, 1);
        if (item >= items) return;
        size_t layers_done = item / each_layer, place = item % each_layer;
        size_t in_phase = place < of_steps ? place % p->threads : place - of_steps;
        while (atomic_load(&p->done) < item - in_phase) sched_yield();
        if (place < of_steps)
            do_step(p, &scratch->rounded, p->space->scratches[0].inner, layers_done,
                    rows_of(p, layers_done, 0), place / p->threads, in_phase, p->threads);
        else do_head(p, scratch, layers_done, in_phase);
        atomic_fetch_add(&p->done, 1);
    }
}

/* `hidden` holds each token's summed embeddings, and then its last state. With `cls_rows`,
 * only each sequence's first token gets its last state, there. No sequence may be empty. */
void forward(const transformer *model, workspace *space, float *hidden, const int32_t *offsets,
             size_t sequences, float *cls_rows) {
    size_t tokens = offsets[sequences], failed = 0;
    bool is_one_block = tokens <= BLOCK_ROWS;
    size_t threads = MIN(space->threads, is_one_block ? MOST_PARTS : tokens / FEWEST_ROWS);
    size_t blocks_each = (tokens + BLOCK_ROWS * threads - 1) / (BLOCK_ROWS * threads);
    pass p = {.model = model, .space = space, .hidden = hidden, .cls_rows = cls_rows,
              .offsets = offsets, .sequences = sequences, .threads = threads,
              .blocks = is_one_block ? 1 : blocks_each * threads};
    FOR(s, sequences) atomic_store(space->progress + s, 0);
    run_shared(is_one_block ? share_columns : share_rows, &p, threads, threads, &failed);
}
