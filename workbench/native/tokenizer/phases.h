/* phases.h: the phases of an encode, in the order that the tokenizer studies declare them.
 *
 * Needs nothing. Gives their numbers, and `enter_phase`. */
#pragma once
#include "probes/phases.h"

enum { PHASE_PREPARE = 1, PHASE_CACHE, PHASE_SEARCH, PHASE_BACKTRACK };
