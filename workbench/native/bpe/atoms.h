/* atoms.h: the atoms of a word are the tokens that it starts out as, before any merge: one for each
 * byte, or for each character. Gives `atoms_of` and `next_atom`, and `whole_token`. */
#pragma once
#include "bpe/pairs.h"
#include "tokenizer/symbols/trie.h"
#include "tokenizer/text/added_tokens.h"
#include "tokenizer/text/utf8.h"

/* Walks over a word's UTF-8. After `next_atom`, the atom is `id`, and began at byte `start`. */
typedef struct {
    const bpe_model *model;
    const uint8_t *word;
    size_t size, at, start;
    uint32_t id;
    bool after_unknown;
} atom_reader;

static inline atom_reader atoms_of(const bpe_model *model, const uint8_t *word, size_t size) {
    return (atom_reader){.model = model, .word = word, .size = size};
}

static inline bool is_continuation(uint32_t byte) { return (byte & ~0x3F) == 0x80; }

static inline bool next_atom(atom_reader *atoms) {
    const bpe_model *model = atoms->model;
    while (atoms->at < atoms->size) {
        atoms->start = atoms->at;
        atoms->at++;
        const uint8_t *byte = atoms->word + atoms->start;
        atoms->id = model->byte_ids[*byte];
        if (model->character_ids.pages && !is_continuation(*byte)) {
            uint32_t own = look_up(model->character_ids, read_utf8(byte));
            if (own != NO_TOKEN || atoms->id == NO_TOKEN) { /* else it falls back to its bytes */
                atoms->id = own;
                atoms->at += utf8_size(*byte) - 1;
            }
        }
        if (atoms->id != NO_TOKEN) {
            atoms->after_unknown = false;
            return true;
        }
        if (model->unknown_id == NO_TOKEN || (model->fuses_unknowns && atoms->after_unknown))
            continue;
        atoms->id = model->unknown_id;
        atoms->after_unknown = true;
        return true;
    }
    return false;
}

/* With `ignore_merges`, a word that is in the vocabulary is that one token. Else NO_TOKEN. */
static inline uint32_t whole_token(const bpe_model *model, const uint8_t *word, size_t size) {
    if (!model->token_trie) return NO_TOKEN;
    symbol_node node = model->token_trie[0];
    for (size_t at = 0; at < size; at++)
        if (!descend(model->token_trie, &node, word[at] + 1)) return NO_TOKEN;
    return node.id;
}
