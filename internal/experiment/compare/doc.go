// Package compare gets its intervals in six steps. results/accuracy.md has the measured error rates.
//
//  1. Each launch gives the median of its passes, or for stalls.* its worst pass. Times are taken as logarithms,
//     so changes are ratios.
//  2. A side's value is the mean of those. With three launches or more it shows a 95% interval from benchmath.
//  3. The change gets Welch's interval, from the spread between launches. A lone launch has none, and
//     contributes the uncertainty that its passes show.
//  4. Few launches can agree by luck, so each side also carries an allowance, as a standard deviation: 10% of
//     the span for it and its parts, 25% for p50 and p90, 40% for p99 and the longest stall, and 15% of the
//     messages for the count. It is at least 18% when threads outnumber cores. It is divided by the number of
//     launches, but by 2 at most unless the sides took turns, because machines drift.
//  5. Other work on the machine can slow every pass of a launch alike. Unless the sides took turns, the interval
//     is widened to cover what each side would have measured had its threads never waited for a core. This needs
//     a core for each thread.
//  6. The intervals of a report hold together with 95% confidence (Bonferroni). The span takes half of the 5%,
//     and the other metrics share the rest.
//
// Sides took turns if each has at least three launches and their start times overlap. There are too few passes
// to tell if twice the span could hide in the noise, or if some launches stalled 10 times as long as any old
// one, but too few to be sure.
package compare
