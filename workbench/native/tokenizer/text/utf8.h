/* utf8.h: gives `write_utf8` and `read_utf8`: code points to UTF-8 and back. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* The size of the character that starts with this byte. */
static inline size_t utf8_size(uint8_t lead) {
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
}

static inline size_t write_utf8(uint8_t *out, uint32_t code) {
    if (code < 0x80) {
        out[0] = code;
        return 1;
    }
    size_t size = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--) {
        out[i] = 0x80 | (code & 0x3F);
        code >>= 6;
    }
    out[0] = 0xF00 >> size | code;
    return size;
}

/* `in` must point into valid UTF-8. A byte in mid-character is read as Latin-1. */
static inline uint32_t read_utf8(const uint8_t *in) {
    size_t size = utf8_size(in[0]);
    uint32_t code = size == 1 ? in[0] : in[0] & 0x7F >> size;
    for (size_t i = 1; i < size; i++) code = code << 6 | (in[i] & 0x3F);
    return code;
}
