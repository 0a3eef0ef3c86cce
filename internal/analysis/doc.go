// Package analysis finds outliers, slow steps and ranks that stand out by these rules.
//
// A busy machine delays some messages, and a slow link all of them, so links are compared by their quickest
// message, averaged over both directions. Links within a host and between hosts are compared separately. A link
// stands out if it is over the threshold and 2 times slower than the next, and 4 times slower than the typical
// one. It must also exceed 10 times the others' mean transit or, between the hosts of a replay, be slow on 3
// separate occasions. On a machine so crowded that no message is quick, nothing stands out; the logged pace and
// --repeat give more chances. A replay that finishes on up to 64 hosts pings each pair of them after its passes,
// and those idle times stand in for the quickest messages. A host or rank is named instead if most of its links
// stand out.
//
// A step is held against the median of the steps nearest to it in traffic. Its length is its wall time, or its
// span if it rebuilt or wrote output.
//
// In a log or its replay, a rank stands out only if few ranks (one, or a quarter of them) have the cause for
// over half as long as the worst.
package analysis
