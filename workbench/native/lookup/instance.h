/* instance.h: one drafter as Python holds it, and the calls on it that go through cffi.
 *
 * Needs either drafter.h. Gives `instance`, `run` and the functions that drafter/compiled.py
 * declares. */
#pragma once
#include "lookup/cache_file.h"

typedef struct {
    drafter state;
    token_buffer output; /* the tokens of the last call */
} instance;

/* A failed allocation jumps back to `attempt`, which passes its function a single pointer. So a
 * call that allocates is a job: its arguments and its result travel in this. */
typedef struct {
    instance *self;
    const cache_file *file;
    byte_span *bytes;
    const token *tokens;
    size_t length, max_tokens;
    status result;
} job;

static status run(void (*work)(void *), job call) {
    return attempt(work, &call) == SUCCESS ? call.result : NO_MEMORY;
}

static instance *new_instance(void) { return calloc(1, sizeof(instance)); }

static void free_instance(instance *self) {
    release_drafter(&self->state);
    release(&self->output);
    free(self);
}

static void free_bytes(byte_span *bytes) { free(bytes->start); }

static void pack_job(void *argument) {
    job *call = argument;
    call->result = pack_static(call->file, call->bytes);
}

/* From llama.cpp's format to the one that this stage loads. */
static status convert_static(const cache_file *file, byte_span *packed) {
    return run(pack_job, (job){.file = file, .bytes = packed});
}

static void open_job(void *argument) {
    job *call = argument;
    call->result = open_static(&call->self->state.corpus, *call->bytes);
}

/* The bytes must outlive the instance. */
static status set_static(instance *self, byte_span *bytes) {
    return run(open_job, (job){self, .bytes = bytes});
}

static void load_job(void *argument) {
    job *call = argument;
    call->result = load_dynamic(&call->self->state, call->file);
}

static status set_dynamic(instance *self, const cache_file *file) {
    return run(load_job, (job){self, .file = file});
}
