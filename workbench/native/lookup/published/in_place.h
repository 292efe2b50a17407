/* in_place.h: a step reads rows where they lie. */
#pragma once

static inline row borrow(row counts) { return counts; }
static inline void give_back(row *counts) { (void)counts; }
