// Package reduce searches in five stages.
//
//  1. Measure. The full log runs 8 to 20 times, or until it has stalled twice if its runs are slow or all fail.
//     That gives the stall's rate, size and cause. The cause is one that the expression names, or else one that
//     covers the worst stall. starved and unexplained count only if nothing else recurs.
//  2. Skip the waiting. If shorter gaps keep the stall and halve the replay, the search goes on with them.
//  3. Cut by delta debugging: time windows, subtypes or call sites, ranks, and messages by direction, by size
//     and one by one. A send and its receive go together, and each rank keeps its order. Then sizes and gaps
//     shrink, and many tags are renumbered without holes.
//  4. Cut again. So far a run counted only if the stall kept a third of its size, which tells it from small
//     natural stalls of the same cause. Now it need only stay half as large again as your limit, if it ever was.
//  5. Measure the result in fresh runs. Those of the search would flatter it.
//
// A cut needs 2 runs with the stall, and 4 in the second round; 1 for a failure that came every time. The rarer
// the stall, the more misses it takes to refuse one. If the best traffic later stalls less often, the search
// steps back.
//
// Some stalls need bulk, such as a long match queue. Once fewer than a fifth of 16 or more chunks can go, the
// search makes no finer cuts. What is left follows your limit, so a higher limit gives a larger and clearer
// reproducer.
//
// In a recording a collective goes as a whole, and each call takes the computing before it along. The calls that
// the run hung in are never cut or resized.
//
// Each trial that hangs waits out its timeout, so that is short. The fresh runs then wait 30 s until one has
// hung, so that a pause is not taken for a hang.
package reduce
