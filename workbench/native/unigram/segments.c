/* segments.c: no stage, but a way to draw one. It prepares text as fast.c does, and in place of
 * ids it gives the symbols that the search would get, with CUT on the first of each segment. */
#define cuts_before cuts_between_pieces
#define encode_segments keep_symbols
#include "unigram/symbols.c"

static u32_buffer kept;

HOT lanes cuts_between_pieces(const text_pipeline *pipeline UNUSED, lanes before, lanes info) {
    return safe_cuts(before, info);
}

static inline void keep_symbols(workspace *work UNUSED, const symbol *text, size_t length) {
    for (size_t at = 0; at < length; at++) push(&kept, text[at]);
}

static void list_symbols(const tables *built, workspace *work, text_view text, u32_buffer *out) {
    kept.count = 0;
    encode_text(built, work, text, out);
    out->count = 0;
    append(out, kept.items, kept.count);
}
#undef encode_text
#define encode_text list_symbols
