/* queue.h: a binary heap of the merges that are possible, with the first to do on top.
 * Needs the types `part` and `candidate`, and `comes_before(a, b)`, before it.
 * Gives `enqueue` and `dequeue`, and `merge_scratch`, which holds the parts and the queue. */
#pragma once
#include "memory/buffer.h"

typedef BUFFER(candidate) merge_queue;

typedef struct {
    BUFFER(part) parts;
    merge_queue queue;
} merge_scratch;

static inline void release_merge(merge_scratch *scratch) {
    release(&scratch->parts);
    release(&scratch->queue);
}

static inline void enqueue(merge_queue *queue, candidate added) {
    (void)reserve(queue, 1);
    size_t at = queue->count;
    queue->count++;
    for (; at && comes_before(added, queue->items[(at - 1) / 2]); at = (at - 1) / 2)
        queue->items[at] = queue->items[(at - 1) / 2];
    queue->items[at] = added;
}

static inline candidate dequeue(merge_queue *queue) {
    queue->count--;
    candidate *items = queue->items, first = items[0], moved = items[queue->count];
    size_t at = 0;
    while (2 * at + 1 < queue->count) {
        size_t child = 2 * at + 1;
        child += comes_before(items[child + 1], items[child]); /* past the end lies `moved` */
        if (!comes_before(items[child], moved)) break;
        items[at] = items[child];
        at = child;
    }
    items[at] = moved;
    return first;
}
