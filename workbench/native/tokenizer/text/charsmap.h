/* charsmap.h: SentencePiece's precompiled character map, applied as Hugging Face applies it.
 * The rules are a Darts-clone trie over UTF-8 whose leaves point into NUL-terminated strings.
 * The trie comes straight from tokenizer.json, so every index is checked.
 * Gives `apply_charsmap`. */
#pragma once
#include "tokenizer/text/graphemes.h"
#include "tokenizer/text/utf8.h"

static inline uint32_t unit_label(uint32_t unit) { return unit & 0x800000FF; }
static inline uint32_t unit_offset(uint32_t unit) { return unit >> 10 << ((unit & 0x200) >> 6); }
static inline uint32_t unit_value(uint32_t unit) { return unit & 0x7FFFFFFF; }
static inline bool unit_has_leaf(uint32_t unit) { return unit & 0x100; }

/* The replacement of the shortest rule that is a prefix of `key`, or NULL. */
static inline const uint8_t *shortest_rule(const normalizer_step *map, const uint8_t *key,
                                           size_t size) {
    size_t at = unit_offset(map->data[0]);
    for (size_t i = 0; i < size && key[i]; i++) {
        at ^= key[i];
        if (at >= map->data_size || unit_label(map->data[at]) != key[i]) return NULL;
        uint32_t unit = map->data[at];
        at ^= unit_offset(unit);
        if (!unit_has_leaf(unit)) continue;
        if (at >= map->data_size || unit_value(map->data[at]) >= map->strings_size) return NULL;
        return map->strings + unit_value(map->data[at]);
    }
    return NULL;
}

/* Replace in[start..end] if it is under six bytes and a rule matches a prefix of it. */
static inline bool apply_rule(const normalizer_step *map, const code_buffer *in, size_t start,
                              size_t end, code_buffer *out) {
    uint8_t key[5 + 4];
    size_t size = 0;
    for (size_t at = start; at < end; at++) {
        size += write_utf8(key + size, in->items[at]);
        if (size >= 6) return false;
    }
    const uint8_t *rule = shortest_rule(map, key, size);
    if (!rule) return false;
    size_t unused = end - start;
    for (; *rule; rule += utf8_size(*rule)) {
        put_counted(out, read_utf8(rule), unused > 0);
        unused -= unused > 0;
    }
    /* At the very start no code can use them up, and the oracle's offsets lag by as many. */
    if (out->origins.count) out->origins.items[out->origins.count - 1] += unused;
    return true;
}

static inline void apply_charsmap(const normalizer_step *map, const code_buffer *in,
                                  code_buffer *out) {
    for (size_t start = 0, end; start < in->count; start = end) {
        bool ascii_pair = start + 1 < in->count && (in->items[start] | in->items[start + 1]) < 0x80;
        end =
            ascii_pair && in->items[start] != '\r' ? start + 1 : cluster_end(map->table, in, start);
        if (end - start > 1 && apply_rule(map, in, start, end, out)) continue;
        for (size_t at = start; at < end; at++)
            if (!apply_rule(map, in, at, at + 1, out)) put_counted(out, in->items[at], 1);
    }
    origins_from_counts(out, in);
}
