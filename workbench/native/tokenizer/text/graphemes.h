/* graphemes.h: gives `cluster_end`: extended grapheme clusters, by Unicode Standard Annex 29. */
#pragma once
#include "tokenizer/text/text.h"

/* A character's class, in the order of tokenizer/unicode.py, and two flags beside it. */
enum {
    G_OTHER, G_CR, G_LF, G_CONTROL, G_EXTEND, G_ZWJ, G_SPACING_MARK, G_PREPEND, G_REGIONAL,
    G_L, G_V, G_T, G_LV, G_LVT, G_PICTOGRAPH, G_CONSONANT,
    G_CLASS = 15, G_CONJUNCT_EXTEND = 16, G_CONJUNCT_LINKER = 32,
};

static inline bool hangul_joins(int before, int after) {
    if (before == G_L) return after == G_L || after == G_V || after == G_LV || after == G_LVT;
    if (before == G_LV || before == G_V) return after == G_V || after == G_T;
    return (before == G_LVT || before == G_T) && after == G_T;
}

/* The end of the cluster that starts at `start`. */
static inline size_t cluster_end(char_table classes, const code_buffer *text, size_t start) {
    int before = look_up(classes, text->items[start]) & G_CLASS;
    if (before == G_CR && start + 1 < text->count && text->items[start + 1] == '\n')
        return start + 2;
    if (before == G_CR || before == G_LF || before == G_CONTROL) return start + 1;

    bool in_emoji = before == G_PICTOGRAPH;   /* a pictograph, extenders, perhaps a joiner */
    bool in_conjunct = before == G_CONSONANT; /* a consonant, then extenders and linkers */
    bool linked = false, lone_flag_half = before == G_REGIONAL;
    size_t end = start + 1;
    for (; end < text->count; end++) {
        int properties = look_up(classes, text->items[end]), after = properties & G_CLASS;
        if (after == G_CR || after == G_LF || after == G_CONTROL) break;
        bool joins = after == G_EXTEND || after == G_ZWJ || after == G_SPACING_MARK ||
                     before == G_PREPEND || hangul_joins(before, after) ||
                     (after == G_CONSONANT && in_conjunct && linked) ||
                     (after == G_PICTOGRAPH && in_emoji && before == G_ZWJ) ||
                     (after == G_REGIONAL && lone_flag_half);
        if (!joins) break;
        in_emoji = after == G_PICTOGRAPH ||
                   (in_emoji && before != G_ZWJ && (after == G_EXTEND || after == G_ZWJ));
        in_conjunct = after == G_CONSONANT ||
                      (in_conjunct && properties & (G_CONJUNCT_EXTEND | G_CONJUNCT_LINKER));
        linked = after != G_CONSONANT && (linked || properties & G_CONJUNCT_LINKER);
        lone_flag_half = after == G_REGIONAL && !lone_flag_half;
        before = after;
    }
    return end;
}
