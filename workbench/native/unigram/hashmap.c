/* hashmap.c: the reference, in the design of Hugging Face tokenizers 0.22.
 *
 *   node: [ is_piece | children: hash map of byte -> node ]      each map is a heap object
 *
 * The trie yields only bytes. So each match copies them into a new string, finds its id in a
 * second hash map, and reads its score from a third place. The table of paths and a string for
 * each token are allocated on every call. Expect thousands of allocations per encode. */
#include "unigram/layout.h"
#include "unigram/swiss_table.h"

typedef struct {
    bool is_piece;
    swiss_table children;
} node;

typedef struct { uint8_t byte; node child; } edge;
typedef struct { uint8_t *bytes; size_t size; } string;
typedef struct { string text; uint32_t id; } id_entry;
typedef struct { string text; double score; } vocabulary_entry;

typedef struct {
    node root;
    swiss_table ids;
    vocabulary_entry *vocabulary;
} layout;

static uint64_t hash_string(string text) {
    uint64_t hash = text.size, word = 0;
    size_t at = 0;
    for (; at + 8 <= text.size; at += 8) {
        memcpy(&word, text.bytes + at, 8);
        hash = mix_hash(hash ^ word);
    }
    for (word = 0; at < text.size; at++) word = word << 8 | text.bytes[at];
    return mix_hash(hash ^ word);
}

static bool holds_string(const void *bucket, const void *key) {
    const string *held = bucket, *wanted = key;
    return held->size == wanted->size && !memcmp(held->bytes, wanted->bytes, held->size);
}

static node build_node(const piece_trie *pieces, const piece_node *source, arena *memory) {
    node made = {source->id != NO_TOKEN,
                 new_swiss_table(memory, source->child_count, sizeof(edge))};
    for (size_t i = 0; i < source->child_count; i++) {
        const piece_node *child = &pieces->items[source->first_child + i];
        edge *to = claim_bucket(made.children, mix_hash(child->label), sizeof(edge));
        *to = (edge){child->label, build_node(pieces, child, memory)};
    }
    return made;
}

static void build(layout *trie, const piece_trie *pieces, arena *memory) {
    const unigram_model *model = pieces->model;
    trie->root = build_node(pieces, pieces->items, memory);
    trie->ids = new_swiss_table(memory, model->sorted_size, sizeof(id_entry));
    trie->vocabulary = allocate_table(memory, model->scores_size * sizeof(vocabulary_entry));
    for (size_t i = 0; i < model->sorted_size; i++) {
        uint32_t id = model->sorted[i];
        string text = {allocate_object(memory, piece_size(model, id)), piece_size(model, id)};
        memcpy(text.bytes, model->text + model->starts[id], text.size);
        trie->vocabulary[id] = (vocabulary_entry){text, model->scores[id]};
        *(id_entry *)claim_bucket(trie->ids, hash_string(text), sizeof(id_entry)) =
            (id_entry){text, id};
    }
}

static void *allocate(size_t size) {
    void *memory = malloc(size);
    if (!memory) fail(OUT_OF_MEMORY);
    return memory;
}

static string new_string(const uint8_t *bytes, size_t size) {
    return (string){memcpy(allocate(size), bytes, size), size};
}

static uint32_t id_of(const layout *trie, string text) {
    id_entry *entry = find_bucket(trie->ids, hash_string(text), sizeof *entry, holds_string, &text);
    return entry ? entry->id : NO_TOKEN;
}

static void fill_paths(const layout *trie, const unigram_model *model, const uint8_t *word,
                       size_t size, path_end *best) {
    for (size_t start = 0, next; start < size; start = next) {
        next = start + utf8_size(word[start]);
        bool known = false;
        const node *at = &trie->root;
        for (size_t end = start + 1; end <= size; end++) {
            const uint8_t *byte = &word[end - 1];
            edge *to = find_bucket(at->children, mix_hash(*byte), sizeof *to, holds_byte, byte);
            if (!to) break;
            at = &to->child;
            if (!at->is_piece) continue;
            string match = new_string(word + start, end - start);
            uint32_t id = id_of(trie, match);
            offer(best, start, end, id, trie->vocabulary[id].score);
            known |= end == next;
            free(match.bytes);
        }
        if (!known) offer(best, start, next, model->unknown_id, model->unknown_score);
    }
}

static void search(const layout *trie, search_scratch *scratch, const uint8_t *word, size_t size,
                   u32_buffer *ids) {
    const unigram_model *model = scratch->model;
    path_end *best = allocate((size + 1) * sizeof *best);
    for (size_t end = 0; end <= size; end++)
        best[end] = (path_end){end ? -__builtin_inf() : 0, 0, 0};
    fill_paths(trie, model, word, size, best);

    /* The search returns strings, not ids, so each token is looked up once more. */
    enter_phase(PHASE_BACKTRACK);
    string *tokens = allocate(size * sizeof *tokens);
    size_t count = 0;
    for (size_t end = size, start; end > 0; end = start) {
        start = best[end].start;
        while (best[end].id == model->unknown_id && start > 0 &&
               best[start].id == model->unknown_id)
            start = best[start].start;
        tokens[count] = new_string(word + start, end - start);
        count++;
    }
    free(best);
    bool lacks_unknown = false;
    for (; count; count--) {
        string token = tokens[count - 1];
        uint32_t id = id_of(trie, token);
        if (id != NO_TOKEN) push(ids, id);
        else if (model->unknown_id == NO_TOKEN) lacks_unknown = true;
        else append_unknown(model, token.bytes, token.size, ids);
        free(token.bytes);
    }
    free(tokens);
    if (lacks_unknown) fail(NO_UNKNOWN_TOKEN);
}

#include "unigram/plain_stage.h"
