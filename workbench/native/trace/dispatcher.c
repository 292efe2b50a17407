/* dispatcher.c: what runs in the traced process, between one block of its code and the next.
 *
 * That process runs copies of its own blocks, which its parent makes (harness/trace/tracer.py).
 * A copy stores the registers that its addresses are made of, and ends by jumping here with the
 * address that the original would have gone to. We add the block to the trace and find the next
 * copy. If there is none, or the trace is full, we ask the parent and wait.
 *
 * The subject may be anywhere, even inside malloc. So this calls no library, and is compiled to
 * leave the vector registers alone. */
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define HIDDEN __attribute__((visibility("hidden"), used))
#define BARE __attribute__((no_sanitize("address", "undefined"), target("general-regs-only")))

#include "trace/shared.h"

/* Copies reach it by relative addresses, so it has to lie in this library. */
HIDDEN shared_memory shared __attribute__((aligned(1 << 16)));

static copy copies[2 * MOST_BLOCKS]; /* open addressing, by the original's address */
static const copy *running;
static long to_parent, from_parent;

BARE static inline long system_call(long number, long first, void *second, long third) {
#if defined(__x86_64__)
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
    return number;
#else
    register long x0 __asm__("x0") = first, x2 __asm__("x2") = third, x8 __asm__("x8") = number;
    register void *x1 __asm__("x1") = second;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x8) : "memory");
    return x0;
#endif
}

/* The parent empties the trace, and answers in `shared.answer`. */
BARE static void ask_parent(uint64_t address) {
    static char signal;
    shared.question = address;
    system_call(SYS_write, to_parent, &signal, 1);
    long result;
    do result = system_call(SYS_read, from_parent, &signal, 1);
    while (result == -EINTR);
    if (result != 1) system_call(SYS_exit_group, 0, NULL, 0);
}

BARE HIDDEN uint64_t next_copy(uint64_t address) {
    if (running) {
        volatile uint64_t *record = shared.trace + shared.trace_words; /* volatile: no memcpy */
        record[0] = running->number;
        for (uint32_t i = 0; i < running->words; i++) record[1 + i] = shared.values[i];
        record[1 + running->words] = address;
        shared.trace_words += running->words + 2;
    }
    size_t slot = (address * 0x9E3779B97F4A7C15 >> 32) % (2 * MOST_BLOCKS);
    while (copies[slot].address && copies[slot].address != address)
        slot = (slot + 1) % (2 * MOST_BLOCKS);
    running = &copies[slot];
    if (running->address && shared.trace_words + MOST_VALUES + 2 < TRACE_WORDS) return running->code;

    ask_parent(address);
    copies[slot] = shared.answer; /* with no address, it will be asked for again */
    if (!running->is_traced) running = NULL;
    return copies[slot].code;
}

/* `leave_block` is where each copy ends. It keeps all that `next_copy` may change.
 * `between_calls` is what the harness's loop calls: a block that is only a jump to itself. */
#if defined(__x86_64__)
/* The next address is in rax, and the subject's rax in `shared.spare`. */
__asm__(".text\n"
        "between_calls:\n"
        "    lea between_calls(%rip), %rax\n"
        "leave_block:\n"
        "    lea -128(%rsp), %rsp\n" /* a function may keep data just below the stack pointer */
        "    .irp r, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n push %\\r\n .endr\n"
        "    mov %rax, %rdi\n"
        "    lahf\n seto %al\n push %rax\n" /* the flags: popf would take far longer */
        "    call next_copy\n"
        "    mov %rax, shared+8(%rip)\n"
        "    pop %rax\n add $127, %al\n sahf\n"
        "    .irp r, r11, r10, r9, r8, rdi, rsi, rdx, rcx\n pop %\\r\n .endr\n"
        "    lea 128(%rsp), %rsp\n"
        "    mov shared(%rip), %rax\n"
        "    jmp *shared+8(%rip)\n"
        "just_return:\n"
        "    ret\n");
#else
/* The next address is in x0, and the subject's x0 and x1 are on the stack. A jump needs a
 * register, so they stay there, and each copy starts by taking them off. */
#define EACH_PAIR(do)                                                                       \
    do " x2, x3, [sp]\n" do " x4, x5, [sp, 16]\n" do " x6, x7, [sp, 32]\n"                  \
    do " x8, x9, [sp, 48]\n" do " x10, x11, [sp, 64]\n" do " x12, x13, [sp, 80]\n"          \
    do " x14, x15, [sp, 96]\n" do " x16, x17, [sp, 112]\n" do " x18, x30, [sp, 128]\n"
__asm__(".text\n"
        "between_calls:\n"
        "    hint 38\n" /* bti jc: an indirect branch may land here */
        "    stp x0, x1, [sp, -16]!\n"
        "    adr x0, between_calls\n"
        "leave_block:\n"
        "    sub sp, sp, 160\n" EACH_PAIR("stp")
        "    mrs x1, nzcv\n str x1, [sp, 144]\n"
        "    bl next_copy\n"
        "    ldr x1, [sp, 144]\n msr nzcv, x1\n" EACH_PAIR("ldp")
        "    add sp, sp, 160\n"
        "    br x0\n"
        "just_return:\n"
        "    hint 38\n"
        "    ldp x0, x1, [sp], 16\n"
        "    ret\n");
#endif
extern __attribute__((visibility("hidden"))) char between_calls[], leave_block[], just_return[];

/* Before the fork. NULL if the system allows no memory that is both written and run. */
shared_memory *share_memory(int questions, int answers) {
    int everything = PROT_READ | PROT_WRITE | PROT_EXEC;
    size_t bytes = offsetof(shared_memory, padding);
    if (mmap(&shared, bytes, everything, MAP_SHARED | MAP_ANON | MAP_FIXED, -1, 0) != &shared)
        return NULL;
    to_parent = questions;
    from_parent = answers;
    shared.between_calls = (uintptr_t)between_calls;
    shared.leave_block = (uintptr_t)leave_block;
    shared.just_return = (uintptr_t)just_return;
    return &shared;
}

/* Arm fetches instructions through a cache that does not watch for stores. */
void publish_code(char *start, size_t bytes) { __builtin___clear_cache(start, start + bytes); }
