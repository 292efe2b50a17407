/* no_precheck.h: every row that is found gets scored. */
#pragma once

static inline bool is_hopeless(const row *counts, limit least) {
    return (void)counts, (void)least, false;
}
