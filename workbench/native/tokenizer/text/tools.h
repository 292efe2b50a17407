/* tools.h: gives `apply_step_to_each`: the normalizer, as Python needs it to compile a model. */
#pragma once
#include "tokenizer/text/normalize.h"

typedef struct {
    const normalizer_step *step;
    const uint32_t *codes, *starts;
    size_t count;
    int edges;
    normalizer_scratch scratch;
    u32_buffer result;
    uint32_t *result_starts;
} step_job;

static void run_step_job(void *argument) {
    step_job *job = argument;
    (void)reserve(&job->result, 0);
    for (size_t i = 0; i < job->count; i++) {
        read_codes(&job->scratch.text, (text_view){job->codes, 0, 4}, job->starts[i],
                   job->starts[i + 1], false);
        apply_step(job->step, &job->scratch, job->edges);
        /* No real normalizer comes near this; one that does would fill the memory. */
        size_t length = job->starts[i + 1] - job->starts[i];
        if (job->scratch.text.count > 4096 * MAX(length, 1)) fail(TOO_LONG);
        if (job->result.count > (1 << 24) + 16 * (size_t)job->starts[i]) fail(TOO_LONG);
        append(&job->result, job->scratch.text.items, job->scratch.text.count);
        job->result_starts[i + 1] = job->result.count;
    }
}

/* Apply one step to each of `count` strings alone. The caller frees the result; NULL on failure. */
static uint32_t *apply_step_to_each(const normalizer_step *step, const uint32_t *codes,
                                    const uint32_t *starts, size_t count, bool at_edges,
                                    uint32_t *result_starts) {
    step_job job = {step, codes, starts, count, at_edges ? AT_START | AT_END : 0,
                    .result_starts = result_starts};
    if (attempt(run_step_job, &job) != SUCCESS) release(&job.result);
    release_normalizer(&job.scratch);
    return job.result.items;
}
