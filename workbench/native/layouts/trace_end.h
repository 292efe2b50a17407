/* trace_end.h: gives a `build_tables` that then starts the trace. Needs trace.h and the stage. */
#pragma once
#define build_tables(built, model, prebuilt, memory)  \
    do {                                              \
        build_tables(built, model, prebuilt, memory); \
        traced_arena = (memory);                      \
    } while (0)
