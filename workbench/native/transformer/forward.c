/* forward.c: a BERT encoder's forward pass on a ragged batch. Python embeds and pools.
 *
 * Only attention looks across tokens. Everything from one layer's attention to the next's is
 * done for a block of rows at a time, so the work falls into phases:
 *
 *     blocks | heads | blocks | heads | ... | blocks
 *
 * Threads take the items in that order, and an item waits until the phase before it is done.
 *
 * Gives: `new_workspace`, `free_workspace` and `forward`. */
#include <sched.h>

#include "tokenizer/library/threads.h"
#include "transformer/attention.h"

typedef struct {
    rounded_rows rounded;
    attention_scratch attention;
    float *inner;
} thread_scratch;

typedef struct workspace {
    size_t threads, allocations;
    bool out_of_memory;
    float *qkv, *context;
    thread_scratch scratches[MAX_THREADS];
    void *allocated[2 + 8 * MAX_THREADS];
} workspace;

typedef struct {
    const transformer *model;
    workspace *space;
    float *hidden, *cls_rows;
    const int32_t *offsets;
    size_t sequences, blocks;
    atomic_size_t taken, done;
} pass;

static void *zeroed_words(workspace *space, size_t count) {
    void *start = NULL;
    if (posix_memalign(&start, 64, 4 * count)) {
        space->out_of_memory = true;
        return NULL;
    }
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

/* Finish the layer whose attention is done, or the embeddings, and start the next. */
static void do_block(const pass *p, thread_scratch *scratch, size_t layers_done, size_t block) {
    const transformer *model = p->model;
    bool is_cls_only = keeps_only_cls(p, layers_done);
    size_t total = is_cls_only ? p->sequences : (size_t)p->offsets[p->sequences];
    size_t tiles = (total + TILE_ROWS - 1) / TILE_ROWS, width = model->width;
    size_t start = tiles * block / p->blocks * TILE_ROWS;
    size_t end = MIN(tiles * (block + 1) / p->blocks * TILE_ROWS, total);
    if (start >= end) return;
    size_t rows = end - start;
    float *x = (is_cls_only ? p->cls_rows : p->hidden) + start * width;
    if (layers_done) {
        const layer *last = model->layers + layers_done - 1;
        apply_linear(&last->attention_output, p->space->context + start * width, x, rows, ADD,
                     &scratch->rounded);
        normalize_rows(last->attention_norm, x, rows, width, model->epsilon);
        apply_linear(&last->up, x, scratch->inner, rows, STORE_GELU, &scratch->rounded);
        apply_linear(&last->down, scratch->inner, x, rows, ADD, &scratch->rounded);
        normalize_rows(last->output_norm, x, rows, width, model->epsilon);
    } else {
        normalize_rows(model->embedding_norm, x, rows, width, model->epsilon);
    }
    if (layers_done < model->depth)
        apply_linear(&model->layers[layers_done].qkv, x,
                     p->space->qkv + start * 3 * width, rows, STORE, &scratch->rounded);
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

static void work(void *argument, size_t thread, size_t unused) {
    (void)unused;
    pass *p = argument;
    size_t each_layer = p->blocks + p->sequences * p->model->heads;
    size_t items = p->model->depth * each_layer + p->blocks;
    while (true) {
        size_t item = atomic_fetch_add(&p->taken, 1);
        if (item >= items) return;
        size_t layers_done = item / each_layer, place = item % each_layer;
        bool is_block = place < p->blocks;
        size_t earlier = layers_done * each_layer + (is_block ? 0 : p->blocks);
        while (atomic_load(&p->done) < earlier) sched_yield();
        if (is_block) do_block(p, p->space->scratches + thread, layers_done, place);
        else do_head(p, p->space->scratches + thread, layers_done, place - p->blocks);
        atomic_fetch_add(&p->done, 1);
    }
}

/* `hidden` holds each token's summed embeddings, and then its last state. With `cls_rows`,
 * only each sequence's first token gets its last state, there. No sequence may be empty. */
void forward(const transformer *model, workspace *space, float *hidden, const int32_t *offsets,
             size_t sequences, float *cls_rows) {
    size_t tokens = offsets[sequences], failed = 0;
    size_t threads = MIN(space->threads, (tokens + TILE_ROWS - 1) / TILE_ROWS);
    size_t blocks_each = (tokens + BLOCK_ROWS * threads - 1) / (BLOCK_ROWS * threads);
    pass p = {.model = model, .space = space, .hidden = hidden, .cls_rows = cls_rows,
              .offsets = offsets, .sequences = sequences, .blocks = blocks_each * threads};
    run_shared(work, &p, threads, threads, &failed);
}
