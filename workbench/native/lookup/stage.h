/* stage.h: makes any stage callable through cffi. It is compiled after the stage's own file. */
#pragma once
#include "lookup/replay.h"

typedef struct {
    drafter state;
    token_buffer scratch; /* the tokens of the last call */
    replay_totals totals;
} stage;

/* The arguments and result of a call that may run out of memory, on their way through `attempt`. */
typedef struct {
    stage *self;
    const cache_file *file;
    block *bytes;
    const token *tokens;
    size_t length, most;
    outcome result;
} job;

static outcome run(void (*work)(void *), job asked) {
    return attempt(work, &asked) == SUCCESS ? asked.result : NO_MEMORY;
}

#define JOB(name) static void name(void *argument)
#define ASKED ((job *)argument)

JOB(pack_job) { ASKED->result = pack_static(ASKED->file, ASKED->bytes); }
JOB(open_job) { ASKED->result = open_static(&ASKED->self->state.corpus, *ASKED->bytes); }
JOB(load_job) { ASKED->result = load_dynamic(&ASKED->self->state, ASKED->file); }

JOB(replay_job) {
    stage *self = ASKED->self;
    replay(&self->state, ASKED->tokens, ASKED->length, ASKED->most, &self->scratch, &self->totals);
}

static stage *new_stage(void) { return calloc(1, sizeof(stage)); }
static void free_stage(stage *self) {
    release_drafter(&self->state), release(&self->scratch), free(self);
}
static void free_block(block *bytes) { free(bytes->start); }

/* From llama.cpp's format to the one that this stage loads. */
static outcome stage_pack(const cache_file *file, block *packed) {
    return run(pack_job, (job){.file = file, .bytes = packed});
}

/* The bytes must outlive the stage. */
static outcome stage_open_static(stage *self, block *bytes) {
    return run(open_job, (job){self, .bytes = bytes});
}

static outcome stage_load_dynamic(stage *self, const cache_file *file) {
    return run(load_job, (job){self, .file = file});
}

static outcome stage_replay(stage *self, const token *chunk, size_t length, size_t most) {
    return run(replay_job, (job){self, .tokens = chunk, .length = length, .most = most});
}

static size_t stage_static_bytes(const stage *self) { return static_bytes(&self->state.corpus); }
static const replay_totals *stage_totals(const stage *self) { return &self->totals; }
static block stage_log(const stage *self) {
    return (block){(char *)self->scratch.items, self->scratch.count * sizeof(token)};
}
