/* transcode.h: check UTF-8 and turn it into code points, with no branch on a character's size.
 * CPython's decoder mispredicts wherever the size changes, as at every space of Russian.
 *
 * Needs: nothing.
 * Gives: `pad_text`, and for text that it has padded `is_ascii`, `is_utf8` and `to_code_points`. */
#pragma once
#include "vector/lanes.h"

typedef uint8_t utf8_lanes __attribute__((vector_size(sizeof(lanes))));

/* Writes two vectors past the text, which fit in any buffer's slack. */
static inline void pad_text(uint8_t *text, size_t size) {
    store_lanes(text + size, all_lanes(0));
    store_lanes(text + size + sizeof(lanes), all_lanes(0));
}

HOT utf8_lanes load_utf8(const uint8_t *from) { return (utf8_lanes)load_lanes(from); }

HOT bool any_lane(lanes values) { return lanes_sharing(values, values); }

static inline bool is_ascii(const uint8_t *text, size_t size) {
    lanes seen = all_lanes(0);
    for (size_t at = 0; at < size; at += sizeof(lanes)) seen |= load_lanes(text + at);
    return !any_lane(seen & 0x80808080);
}

/* The first three bytes, which are no lane's `fourth` below, continue a character if they must. */
static inline bool starts_well(const uint8_t *text) {
    bool first = text[0] >> 6 == 2, second = text[1] >> 6 == 2, third = text[2] >> 6 == 2;
    return !first && second == (text[0] >= 0xC0) && third == (text[0] >= 0xE0 || text[1] >= 0xC0);
}

/* Table 3-7 of the Unicode Standard: the lead byte gives the size, and limits the next byte. */
static inline bool is_utf8(const uint8_t *text, size_t size) {
    lanes faults = all_lanes(0);
    for (size_t at = 0; at < size; at += sizeof(lanes)) {
        utf8_lanes lead = load_utf8(text + at), second = load_utf8(text + at + 1);
        utf8_lanes third = load_utf8(text + at + 2), fourth = load_utf8(text + at + 3);
        lanes must_continue = (lanes)((lead >= 0xF0) | (second >= 0xE0) | (third >= 0xC0));
        faults |= must_continue ^ (lanes)((fourth & 0xC0) == 0x80);
        faults |= (lanes)(((lead & 0xFE) == 0xC0) | (lead > 0xF4));
        faults |= (lanes)(((lead == 0xE0) & (second < 0xA0)) | ((lead == 0xED) & (second > 0x9F)));
        faults |= (lanes)(((lead == 0xF0) & (second < 0x90)) | ((lead == 0xF4) & (second > 0x8F)));
    }
    return starts_well(text) && !any_lane(faults);
}

/* Decode at every byte as if a character started there, and keep the lanes where one does.
 * Returns how many, and in `bits` all the bits that any of them has. */
static inline size_t to_code_points(const uint8_t *text, size_t size, uint32_t *out,
                                    uint32_t *bits) {
    typedef int32_t signed_lanes __attribute__((vector_size(sizeof(lanes)))); /* compare faster */
    lanes seen = all_lanes(0);
    size_t count = 0;
    for (size_t at = 0; at < size; at += LANES) {
        lanes lead = widen_bytes(text + at);
        lanes two = (lead << 6 & 0x7C0) | (widen_bytes(text + at + 1) & 0x3F);
        lanes three = two << 6 | (widen_bytes(text + at + 2) & 0x3F);
        lanes has_two = (lanes)((signed_lanes)lead > 0xBF);
        lanes has_three = (lanes)((signed_lanes)lead > 0xDF);
        lanes has_four = (lanes)((signed_lanes)lead > 0xEF);
        lanes code = (three & has_three) | (two & (has_two ^ has_three));
        if (any_lane(has_four)) {
            lanes four = (three << 6 & 0x1FFFFF) | (widen_bytes(text + at + 3) & 0x3F);
            code = (four & has_four) | (code & ~has_four);
        }
        seen |= code;
        code |= lead & ~has_two;
        lane_bits starts = first_lanes(LANES) ^ lanes_equal(lead >> 6, all_lanes(2));
        count = append_lanes(out, count, code, starts);
    }
    *bits = 0;
    for (int lane = 0; lane < LANES; lane++) *bits |= seen[lane];
    return count - (LANES - 1 - (size + LANES - 1) % LANES); /* less the zeros of the padding */
}
