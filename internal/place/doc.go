// Package place spreads a job's ranks over nodes by their traffic. The first objective is a low largest load.
// The second, which never costs the first more than the tolerance, is few bytes between nodes.
//
// It balances in three stages. Its memory follows the number of pairs of ranks that talk.
//
//  1. The nodes are the leaves of an 8-ary tree, as in Charm++'s HierarchicalLB. From the block layout, a node
//     above 1.005 times the mean sheds its smallest ranks. Each branch hands the largest of them to its lightest
//     node, and passes up those that do not fit. Where a rank fits on several nodes, it joins its partners.
//  2. Moves and swaps lower the heaviest node. If that falls short, the ranks are dealt afresh, largest first,
//     and up to 64 ranks get a bounded branch-and-bound search.
//  3. Swaps, and simulated annealing for up to 512 ranks, lower the bytes between nodes. No node may pass the
//     largest load reached, or 1.005 times the mean if that is more.
package place
