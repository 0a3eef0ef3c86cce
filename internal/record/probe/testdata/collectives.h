/* Every collective in each of its forms, and every way to make a communicator. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(Name) WIDE(MPI_##Name##_init)
#else
#include <mpi-ext.h>
#define PERSISTENT(Name) MPIX_##Name##_init
#endif
#ifdef LARGE
#define MPI_Barrier_c MPI_Barrier
#define MPI_Ibarrier_c MPI_Ibarrier
#define MPI_Barrier_init_c MPI_Barrier_init
#endif

/* What is expected of the next collective. */
static char facts[256], posted[256];
static void given(const char *comm, int root, int bytes, int received, const char *shares) {
  char *at = facts + sprintf(facts, "on=%s", comm);
  if (root >= 0) at += sprintf(at, " root=%d", root);
  if (bytes || received) sprintf(at, " bytes=%d/%d%s", bytes, received, shares);
  sprintf(posted, "%s,%d,%d", comm, root, bytes);
}

#define ONE_FORM(Name, ...) DO(WIDE(MPI_##Name)(__VA_ARGS__), "MPI_" #Name " %s", facts)
#define ALL_FORMS(Name, Iname, ...)                                                                 \
  ONE_FORM(Name, __VA_ARGS__);                                                                      \
  DO(WIDE(MPI_##Iname)(__VA_ARGS__, &r), "MPI_" #Iname " %s +MPI_" #Name "(%s)", facts, posted);      \
  WAIT(&r, "-0");                                                                                   \
  DO(PERSISTENT(Name)(__VA_ARGS__, MPI_INFO_NULL, &r), "MPI_" #Name "_init %s", facts);              \
  DO(MPI_Start(&r), "MPI_Start +MPI_" #Name "(%s)", posted);                                        \
  WAIT(&r, "-0");                                                                                   \
  DO(MPI_Request_free(&r), "MPI_Request_free")

static const count_t rising[] = {1, 2, 3}, twos[] = {2, 2, 2, 2};
static const offset_t places[] = {0, 16, 32, 48};
/* MPI does not look at these where they are not significant, and nor may the probe. */
#ifdef MPI_ABI_VERSION /* MPICH 5 translates every handle and array of that ABI */
#define WILD_TYPE MPI_DATATYPE_NULL
#define WILD_COUNTS twos
#else
#define WILD_TYPE ((MPI_Datatype)(size_t)0x7777)
#define WILD_COUNTS ((count_t *)8)
#endif

static void ignore(void *terms, void *sums, int *n, MPI_Datatype *type) { (void)terms, (void)sums, (void)n, (void)type; }

static void collectives(void) {
  MPI_Request r;
  int root = rank == 0, own = 4 * rising[rank];
  count_t mine[] = {rank + 1, rank + 1, rank + 1};
  MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT};
  char shares[64];
  given("rev", -1, 0, 0, "");
  ALL_FORMS(Barrier, Ibarrier, rev);
  given("rev", -1, 20, 0, "");
  ALL_FORMS(Allreduce, Iallreduce, MPI_IN_PLACE, in, 5, MPI_INT, MPI_SUM, rev);
  ALL_FORMS(Scan, Iscan, out, in, 5, MPI_INT, MPI_SUM, rev);
  ALL_FORMS(Exscan, Iexscan, out, in, 5, MPI_INT, MPI_SUM, rev);
  given("rev", 2, 20, 0, "");
  ALL_FORMS(Bcast, Ibcast, in, 5, MPI_INT, 0, rev);
  ALL_FORMS(Reduce, Ireduce, out, in, 5, MPI_INT, MPI_SUM, 0, rev);
  for (int ordered = 0; ordered < 2; ordered++) {
    MPI_Op op;
    MPI_Op_create(ignore, !ordered, &op);
    given("rev", 2, 20, 0, ordered ? " operator=2" : " operator=1");
    ALL_FORMS(Reduce, Ireduce, out, in, 5, MPI_INT, op, 0, rev);
    MPI_Op_free(&op);
  }
  given("rev", 2, 16, 0, "");
  ONE_FORM(Reduce, out, in, 2, MPI_2INT, MPI_MINLOC, 0, rev);
  given("rev", -1, 8, 24, "");
  ALL_FORMS(Allgather, Iallgather, out, 2, MPI_INT, in, 2, MPI_INT, rev);
  ONE_FORM(Allgather, MPI_IN_PLACE, 9, WILD_TYPE, in, 2, MPI_INT, rev);
  given("rev", -1, own, 24, " from[4 8 12]");
  ALL_FORMS(Allgatherv, Iallgatherv, out, rising[rank], MPI_INT, in, rising, places, MPI_INT, rev);
  ONE_FORM(Allgatherv, MPI_IN_PLACE, 9, WILD_TYPE, in, rising, places, MPI_INT, rev);
  given("rev", -1, 24, 24, "");
  ALL_FORMS(Alltoall, Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, rev);
  ONE_FORM(Alltoall, MPI_IN_PLACE, 9, WILD_TYPE, in, 2, MPI_INT, rev);
  sprintf(shares, " to[4 8 12] from[%d %d %d]", own, own, own);
  given("rev", -1, 24, 3 * own, shares);
  ALL_FORMS(Alltoallv, Ialltoallv, out, rising, places, MPI_INT, in, mine, places, MPI_INT, rev);
  ALL_FORMS(Alltoallw, Ialltoallw, out, rising, places, ints, in, mine, places, ints, rev);
  given("rev", -1, 24, 24, " to[8 8 8] from[8 8 8]");
  ONE_FORM(Alltoallv, MPI_IN_PLACE, WILD_COUNTS, NULL, WILD_TYPE, in, twos, places, MPI_INT, rev);
  given("rev", -1, 24, 0, " to[4 8 12]");
  ALL_FORMS(Reduce_scatter, Ireduce_scatter, out, in, rising, MPI_INT, MPI_SUM, rev);
  given("rev", -1, 24, 0, "");
  ALL_FORMS(Reduce_scatter_block, Ireduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, rev);
  given("rev", 2, 8, root ? 24 : 0, "");
  ALL_FORMS(Gather, Igather, out, 2, MPI_INT, in, 2, MPI_INT, 0, rev);
  ONE_FORM(Gather, root ? MPI_IN_PLACE : out, 2, root ? WILD_TYPE : MPI_INT, in, 2, root ? MPI_INT : WILD_TYPE, 0, rev);
  given("rev", 2, own, root ? 24 : 0, root ? " from[4 8 12]" : "");
  ALL_FORMS(Gatherv, Igatherv, out, rising[rank], MPI_INT, in, root ? rising : NULL, places, MPI_INT, 0, rev);
  given("rev", 2, root ? 24 : 0, 8, "");
  ALL_FORMS(Scatter, Iscatter, out, 2, MPI_INT, in, 2, MPI_INT, 0, rev);
  ONE_FORM(Scatter, out, 2, root ? MPI_INT : WILD_TYPE, root ? MPI_IN_PLACE : in, 2, root ? WILD_TYPE : MPI_INT, 0, rev);
  given("rev", 2, root ? 24 : 0, own, root ? " to[4 8 12]" : "");
  ALL_FORMS(Scatterv, Iscatterv, out, root ? rising : NULL, places, MPI_INT, in, rising[rank], MPI_INT, 0, rev);
}

#define MAKE(call, comm, name, ...) (DO(call, __VA_ARGS__), NAME(comm, me == 2, name))
#define FREE(comm, name) DO(MPI_Comm_free(&comm), "MPI_Comm_free on=" name)

static void topologies(void) {
  MPI_Request r;
  MPI_Comm line, part, graph;
  MPI_Aint bytes[] = {0, 16};
  MPI_Datatype ints[] = {MPI_INT, MPI_INT};
  char name[64];
  MAKE(MPI_Cart_create(rev, 1, (int[]){3}, (int[]){0}, 0, &line), line, "line", "MPI_Cart_create on=rev made=line[2 1 0]");
  sprintf(name, "line<[%d %d]>[%d %d]", rank ? from : -1, rank < 2 ? to : -1, rank ? from : -1, rank < 2 ? to : -1);
  given(name, -1, 8, 16, "");
  ONE_FORM(Neighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, line);
  MAKE(MPI_Cart_sub(line, (int[]){1}, &part), part, "part", "MPI_Cart_sub on=%s made=part[2 1 0]", name);
  MAKE(MPI_Graph_create(rev, 3, (int[]){2, 3, 4}, (int[]){1, 2, 0, 0}, 0, &graph), graph, "star", "MPI_Graph_create on=rev made=star[2 1 0]");
  given(rank ? "star<[2]>[2]" : "star<[1 0]>[1 0]", -1, rank ? 8 : 16, rank ? 8 : 16, "");
  ONE_FORM(Neighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, graph);
  MAKE(MPI_Dist_graph_create(rev, 1, &rank, (int[]){1}, &next, (int[]){1}, MPI_INFO_NULL, 0, &graph), graph, "dist", "MPI_Dist_graph_create on=rev made=dist[2 1 0]");
  MAKE(MPI_Dist_graph_create_adjacent(rev, 1, &prev, (int[]){1}, 1, &next, (int[]){1}, MPI_INFO_NULL, 0, &graph), graph, "ring", "MPI_Dist_graph_create_adjacent on=rev made=ring[2 1 0]");
  sprintf(name, "ring<[%d]>[%d]", from, to);
  given(name, -1, 8, 8, "");
  ALL_FORMS(Neighbor_allgather, Ineighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, graph);
  ALL_FORMS(Neighbor_alltoall, Ineighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, graph);
  given(name, -1, 8, 8, " from[8]");
  ALL_FORMS(Neighbor_allgatherv, Ineighbor_allgatherv, out, 2, MPI_INT, in, twos, places, MPI_INT, graph);
  given(name, -1, 8, 8, " to[8] from[8]");
  ALL_FORMS(Neighbor_alltoallv, Ineighbor_alltoallv, out, twos, places, MPI_INT, in, twos, places, MPI_INT, graph);
  ALL_FORMS(Neighbor_alltoallw, Ineighbor_alltoallw, out, twos, bytes, ints, in, twos, bytes, ints, graph);
}

static void communicators(void) {
  MPI_Request r;
  MPI_Comm a, b, half, inter;
  MPI_Group all, ends;
  MAKE(MPI_Comm_dup(rev, &a), a, "a", "MPI_Comm_dup on=rev made=a[2 1 0]");
  MAKE(MPI_Comm_dup_with_info(rev, MPI_INFO_NULL, &b), b, "b", "MPI_Comm_dup_with_info on=rev made=b[2 1 0]");
  FREE(a, "a");
  DO(MPI_Comm_idup(b, &a, &r), "MPI_Comm_idup on=b made=later[2 1 0] +MPI_Comm_dup(b,-1,0)");
  WAIT(&r, "-0");
  NAME(a, me == 0, "later");
  DO(MPI_Comm_disconnect(&a), "MPI_Comm_disconnect on=later");
#if MPI_VERSION >= 4
  DO(MPI_Comm_idup_with_info(b, MPI_INFO_NULL, &a, &r), "MPI_Comm_idup_with_info on=b made=last[2 1 0] +MPI_Comm_dup_with_info(b,-1,0)");
  WAIT(&r, "-0");
  NAME(a, me == 0, "last");
#endif
  MAKE(MPI_Comm_split_type(rev, MPI_COMM_TYPE_SHARED, me, MPI_INFO_NULL, &a), a, "host", "MPI_Comm_split_type on=rev made=host[0 1 2]");
  MPI_Comm_group(rev, &all);
  MPI_Group_incl(all, 2, (int[]){0, 2}, &ends);
  MAKE(MPI_Comm_create(rev, ends, &a), a, "ends", me == 1 ? "MPI_Comm_create on=rev" : "MPI_Comm_create on=rev made=ends[2 0]");
  if (me != 1) MAKE(MPI_Comm_create_group(rev, ends, 5, &a), a, "group", "MPI_Comm_create_group on=group made=group[2 0]");
  DO(MPI_Barrier(MPI_COMM_SELF), "MPI_Barrier on=MPI_COMM_SELF");

  DO(MPI_Comm_split(rev, me == 1, rank, &half), me == 1 ? "MPI_Comm_split on=rev made=middle[1]" : "MPI_Comm_split on=rev made=outer[2 0]");
  NAME(half, me < 2, me ? "middle" : "outer");
  MAKE(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, me == 1 ? 2 : 1, 9, &inter), inter, "inter", "MPI_Intercomm_create on=inter made=inter[1][2 0]");
  if (me == 1) DO(MPI_Send(out, 1, MPI_INT, 1, 3, inter), "MPI_Send +send(inter,0,3,4) -0");
  if (me == 0) DO(MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 3, inter, MPI_STATUS_IGNORE), "MPI_Recv +recv(inter,-2,3,4) -0(1,3,4)");
  int root = me == 0 ? MPI_ROOT : me == 2 ? MPI_PROC_NULL : 1;
  given("inter", me == 2 ? -1 : 0, me == 2 ? 0 : 4, 0, "");
  ONE_FORM(Bcast, in, 1, MPI_INT, root, inter);
  given("inter", me == 2 ? -1 : 0, me == 1 ? 4 : 0, me == 0 ? 4 : 0, "");
  ONE_FORM(Gather, out, 1, MPI_INT, in, 1, MPI_INT, root, inter);
  MAKE(MPI_Comm_dup(inter, &b), b, "twin", "MPI_Comm_dup on=inter made=twin[1][2 0]");
  MAKE(MPI_Intercomm_merge(inter, me == 1, &a), a, "merged", "MPI_Intercomm_merge on=inter made=merged[2 0 1]");
}
