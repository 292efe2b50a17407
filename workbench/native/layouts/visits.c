/* visits.c: hugepages.c, with the nodes that a training corpus visits most placed first.
 *
 *   depth first:  [ h . . . . h . . . . . . h . . . . h . . ]      h: a node that text often reaches
 *   by visits:    [ h h . h h . . . . . . . . . . . . . . . ]
 *
 * A node is a whole cache line, so a text touches as many lines as before, and the step is the
 * same. Expect fewer pages touched, and more use of a neighbouring line that the CPU prefetched. */
#include "layouts/training.h"

#define place_nodes(placed, pieces, labels) \
    place_in_order(placed, pieces, labels, nodes_by_visits(pieces))
#include "unigram/hugepages.c"
