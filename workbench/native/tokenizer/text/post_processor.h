/* post_processor.h: gives `special_template`. cffi parses this file: declarations only.
 *
 *   ids[0..first_at]   first text   ids[first_at..second_at]   second text   ids[second_at..] */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint32_t *ids, *types; /* the special tokens, and the type id of each */
    size_t ids_size, first_at, second_at;
    uint32_t first_type, second_type;
} special_template;
