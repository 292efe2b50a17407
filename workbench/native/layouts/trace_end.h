/* trace_end.h: start the trace once the stage's tables are built. See trace.h. */
#pragma once
#define build_tables(built, model, prebuilt, memory) \
    (build_tables(built, model, prebuilt, memory), traced_arena = (memory))
