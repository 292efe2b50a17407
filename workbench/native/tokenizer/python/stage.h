/* stage.h: makes any stage callable from Python.
 *
 * Needs: a stage's file before it, for `tables`, `workspace`, `build_tables`, `release_workspace`
 *        and `encode_text`.
 * Gives: `new_stage` and its kin for cffi, and the module `stage`, whose `bind` gives the call. */
#pragma once
#include "memory/pages.h"
#include "tokenizer/phases.h"
#include "tokenizer/python/entry.h"

typedef struct {
    tables tables;
    workspace work;
    arena memory;
    const void *model, *prebuilt;
    text_view text;
    u32_buffer ids;
} stage;

static void free_stage(stage *self) {
    release_workspace(&self->work);
    release_arena(&self->memory);
    release(&self->ids);
    free(self);
}

static void build_stage(void *argument) {
    stage *self = argument;
    build_tables(&self->tables, self->model, self->prebuilt, &self->memory);
}

/* NULL if memory runs out. */
static stage *new_stage(const void *model, const void *prebuilt) {
    stage *self = aligned_alloc(CACHE_LINE, round_up(sizeof *self, CACHE_LINE));
    if (!self) return NULL;
    *self = (stage){.model = model, .prebuilt = prebuilt};
    failure cause = attempt(build_stage, self);
    if (cause == SUCCESS) return self;
    free_stage(self);
    return NULL;
}

static const arena *stage_memory(const stage *self) { return &self->memory; }
static const uint32_t *stage_ids(const stage *self) { return self->ids.items; }
static size_t stage_id_count(const stage *self) { return self->ids.count; }

/* One whole encode. It has a name of its own for profilers to look for. */
__attribute__((noinline)) void stage_encode(void *argument) {
    stage *self = argument;
    const special_template *specials = &self->tables.model->single;
    self->ids.count = 0;
    append(&self->ids, specials->ids, specials->first_at);
    encode_text(&self->tables, &self->work, self->text, &self->ids);
    append(&self->ids, specials->ids + specials->first_at, specials->ids_size - specials->first_at);
    enter_phase(PHASE_OUTSIDE);
}

static PyObject *call_stage(PyObject *bound, PyObject *text) {
    stage *self = bound_address(bound);
    if (!view_string(text, &self->text)) return NULL;
    failure cause = attempt(stage_encode, self);
    return cause ? raise_failure(cause) : PyLong_FromSize_t(self->ids.count);
}

static PyObject *bind_stage(PyObject *module, PyObject *bound) {
    static PyMethodDef encode = {"encode", call_stage, METH_O, "Encode into the reused buffer."};
    (void)module;
    return PyCFunction_New(&encode, bound);
}

PyMODINIT_FUNC PyInit_stage(void) {
    static PyMethodDef methods[] = {{"bind", bind_stage, METH_VARARGS, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "stage", .m_methods = methods};
    return PyModuleDef_Init(&module);
}
