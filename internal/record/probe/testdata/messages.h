/* Sends, receives, probes, waits and tests. Each rank sends to the next in a ring. */

#define IRECV(tag, request) DO(WIDE(MPI_Irecv)(in + 8 * (tag % 8), 8, MPI_INT, prev, tag, rev, request), "MPI_Irecv +recv(rev,%d,%d,32)", from, tag)
#define SEND(tag) DO(WIDE(MPI_Send)(out, 3, MPI_INT, next, tag, rev), "MPI_Send +send(rev,%d,%d,12) -0", to, tag)
#define ISEND(tag, request) DO(WIDE(MPI_Isend)(out, 3, MPI_INT, next, tag, rev, request), "MPI_Isend +send(rev,%d,%d,12)", to, tag)
#define WAIT(request, ...) DO(MPI_Wait(request, MPI_STATUS_IGNORE), "MPI_Wait " __VA_ARGS__)

#define MODE(Send, Isend, kind)                                                                        \
  IRECV(1, &r[0]), IRECV(2, &r[1]), IRECV(3, &r[2]), BARRIER();                                        \
  DO(WIDE(MPI_##Send)(out, 1, MPI_INT, next, 1, rev), "MPI_" #Send " +" kind "(rev,%d,1,4) -0", to);     \
  DO(WIDE(MPI_##Isend)(out, 2, MPI_INT, next, 2, rev, &r[3]), "MPI_" #Isend " +" kind "(rev,%d,2,8)", to); \
  DO(WIDE(MPI_##Send##_init)(out, 3, MPI_INT, next, 3, rev, &r[4]), "MPI_" #Send "_init");               \
  DO(MPI_Start(&r[4]), "MPI_Start +" kind "(rev,%d,3,12)", to);                                        \
  DO(MPI_Waitall(5, r, MPI_STATUSES_IGNORE), "MPI_Waitall -5(%d,1,4) -4(%d,2,8) -3(%d,3,12) -1 -0", from, from, from); \
  DO(MPI_Request_free(&r[4]), "MPI_Request_free")

static void modes(void) {
  MPI_Request r[5];
  static char space[4096];
  void *attached;
  count_t size;
  MPI_Buffer_attach(space, sizeof space);
  MODE(Send, Isend, "send");
  MODE(Ssend, Issend, "ssend");
  MODE(Bsend, Ibsend, "bsend");
  MODE(Rsend, Irsend, "rsend");
  DO(WIDE(MPI_Buffer_detach)(&attached, &size), "MPI_Buffer_detach");
}

static void receives(void) {
  MPI_Request r[2];
  MPI_Status status;
  MPI_Datatype strided;
  MPI_Type_vector(3, 2, 5, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  DO(WIDE(MPI_Send)(out, 2, strided, next, 4, rev), "MPI_Send +send(rev,%d,4,48) -0", to);
  DO(WIDE(MPI_Recv)(in, 9, strided, MPI_ANY_SOURCE, MPI_ANY_TAG, rev, MPI_STATUS_IGNORE), "MPI_Recv +recv(rev,-2,-2,216) -0(%d,4,48)", from);
  SEND(5);
  DO(WIDE(MPI_Recv)(in, 3, MPI_INT, prev, 5, rev, &status), "MPI_Recv +recv(rev,%d,5,12) -0(%d,5,12)", from, from);
  if (status.MPI_SOURCE != prev || status.MPI_TAG != 5) abort();
  DO(WIDE(MPI_Sendrecv)(out, 1, MPI_INT, next, 6, in, 2, MPI_DOUBLE, prev, MPI_ANY_TAG, rev, MPI_STATUS_IGNORE),
     "MPI_Sendrecv +send(rev,%d,6,4) +recv(rev,%d,-2,16) -1 -0(%d,6,4)", to, from, from);
  DO(WIDE(MPI_Sendrecv_replace)(in, 2, MPI_INT, next, 7, prev, 7, rev, &status),
     "MPI_Sendrecv_replace +send(rev,%d,7,8) +recv(rev,%d,7,8) -1 -0(%d,7,8)", to, from, from);
#if MPI_VERSION >= 4
  DO(WIDE(MPI_Isendrecv)(out, 2, MPI_INT, next, 8, in, 2, MPI_INT, prev, 8, rev, r), "MPI_Isendrecv +send(rev,%d,8,8) +recv(rev,%d,8,8)", to, from);
  WAIT(r, "-1 -0(%d,8,8)", from);
  DO(WIDE(MPI_Isendrecv_replace)(in, 2, MPI_INT, next, 9, prev, 9, rev, r), "MPI_Isendrecv_replace +send(rev,%d,9,8) +recv(rev,%d,9,8)", to, from);
  WAIT(r, "-1 -0(%d,9,8)", from);
#endif

  DO(WIDE(MPI_Recv_init)(in, 4, MPI_INT, MPI_ANY_SOURCE, 10, rev, &r[0]), "MPI_Recv_init");
  DO(WIDE(MPI_Send_init)(out, 1, MPI_INT, next, 10, rev, &r[1]), "MPI_Send_init");
  for (int i = 0; i < 2; i++) {
    DO(MPI_Startall(2, r), "MPI_Startall +recv(rev,-2,10,16) +send(rev,%d,10,4)", to);
    DO(MPI_Waitall(2, r, MPI_STATUSES_IGNORE), "MPI_Waitall -1(%d,10,4) -0", from);
  }
  DO(MPI_Waitall(2, r, MPI_STATUSES_IGNORE), "MPI_Waitall");
  for (int i = 0; i < 2; i++) DO(MPI_Request_free(&r[i]), "MPI_Request_free");
}

static void nobody(void) {
  MPI_Request r[4];
  DO(WIDE(MPI_Send)(out, 1, MPI_INT, MPI_PROC_NULL, 0, rev), "MPI_Send");
  DO(WIDE(MPI_Recv)(in, 1, MPI_INT, MPI_PROC_NULL, 0, rev, MPI_STATUS_IGNORE), "MPI_Recv");
  /* Open MPI gives all four of these one handle. */
  ISEND(11, &r[0]);
  DO(WIDE(MPI_Isend)(out, 1, MPI_INT, MPI_PROC_NULL, 0, rev, &r[1]), "MPI_Isend");
  DO(WIDE(MPI_Irecv)(in, 1, MPI_INT, MPI_PROC_NULL, 0, rev, &r[2]), "MPI_Irecv");
  ISEND(12, &r[3]);
  DO(MPI_Waitall(2, r + 1, MPI_STATUSES_IGNORE), "MPI_Waitall");
  WAIT(&r[3], "-0");
  WAIT(&r[0], "-1");
  for (int tag = 11; tag <= 12; tag++)
    DO(WIDE(MPI_Sendrecv)(out, 1, MPI_INT, MPI_PROC_NULL, 0, in, 3, MPI_INT, prev, tag, rev, MPI_STATUS_IGNORE),
       "MPI_Sendrecv +recv(rev,%d,%d,12) -0(%d,%d,12)", from, tag, from, tag);

  IRECV(13, r);
  DO(MPI_Cancel(r), "MPI_Cancel");
  WAIT(r, "-0 cancelled");
  ISEND(14, r);
  DO(MPI_Request_free(r), "MPI_Request_free -0 freed");
  IRECV(14, r);
  WAIT(r, "-0(%d,14,12)", from);

  MPI_Comm_set_errhandler(rev, MPI_ERRORS_RETURN);
  if (!DO(WIDE(MPI_Send)(out, 1, MPI_INT, 77, 0, rev), "MPI_Send +send(rev,-1,0,4) -0 cancelled")) abort();
  if (!DO(WIDE(MPI_Isend)(out, 1, MPI_DATATYPE_NULL, next, 0, rev, r), "MPI_Isend +send(rev,%d,0,0) -0 cancelled", to)) abort();
  MPI_Comm_set_errhandler(rev, MPI_ERRORS_ARE_FATAL);
}

static void probes(void) {
  MPI_Request r;
  MPI_Message message;
  BARRIER();
  for (int i = 0; i < 5; i++) MPI_Iprobe(MPI_ANY_SOURCE, 15, rev, &flag, MPI_STATUS_IGNORE); expect(__LINE__, "MPI_Iprobe ?(rev,-2,15) x5");
  BARRIER();
  SEND(15), SEND(16);
  DO(MPI_Probe(prev, MPI_ANY_TAG, rev, MPI_STATUS_IGNORE), "MPI_Probe +probe(rev,%d,-2,0) -0(%d,15,12)", from, from);
  DO(MPI_Iprobe(prev, 15, rev, &flag, MPI_STATUS_IGNORE), "MPI_Iprobe +probe(rev,%d,15,0) -0(%d,15,12)", from, from);
  DO(MPI_Mprobe(MPI_ANY_SOURCE, 15, rev, &message, MPI_STATUS_IGNORE), "MPI_Mprobe +probe(rev,-2,15,0) -0(%d,15,12)", from);
  DO(WIDE(MPI_Mrecv)(in, 5, MPI_INT, &message, MPI_STATUS_IGNORE), "MPI_Mrecv +recv(rev,%d,15,20) -0(%d,15,12)", from, from);
  UNTIL(MPI_Improbe(MPI_ANY_SOURCE, 16, rev, &flag, &message, MPI_STATUS_IGNORE), flag, "MPI_Improbe ?(rev,-2,16)", "MPI_Improbe +probe(rev,-2,16,0) -0(%d,16,12)", from);
  DO(WIDE(MPI_Imrecv)(in, 5, MPI_INT, &message, &r), "MPI_Imrecv +recv(rev,%d,16,20)", from);
  WAIT(&r, "-0(%d,16,12)", from);
}

static int query(void *state, MPI_Status *status) { return MPI_Status_set_cancelled(status, 0); }
static int release(void *state) { return MPI_SUCCESS; }
static int cancel(void *state, int complete) { return MPI_SUCCESS; }

/* r[0] stays open throughout. */
static void waits(void) {
  MPI_Request r[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  int index[3], n;
  IRECV(24, &r[0]);
  IRECV(17, &r[2]), SEND(17);
  DO(MPI_Waitany(3, r, index, MPI_STATUS_IGNORE), "MPI_Waitany -1(%d,17,12) ?2", from);
  IRECV(18, &r[2]), SEND(18);
  DO(MPI_Waitsome(3, r, &n, index, MPI_STATUSES_IGNORE), "MPI_Waitsome -1(%d,18,12) ?4", from);
  IRECV(19, &r[2]), SEND(19);
  UNTIL(MPI_Testany(3, r, index, &flag, MPI_STATUS_IGNORE), flag, "MPI_Testany ?6 ?1", "MPI_Testany -1(%d,19,12) ?6", from);
  IRECV(20, &r[2]), SEND(20);
  UNTIL(MPI_Testsome(3, r, &n, index, MPI_STATUSES_IGNORE), n, "MPI_Testsome ?8 ?1", "MPI_Testsome -1(%d,20,12) ?8", from);
  IRECV(21, &r[2]), SEND(21);
  UNTIL(MPI_Testall(2, r + 1, &flag, MPI_STATUSES_IGNORE), flag, "MPI_Testall ?1", "MPI_Testall -1(%d,21,12)", from);
  IRECV(22, &r[2]), SEND(22);
  UNTIL(MPI_Request_get_status(r[2], &flag, MPI_STATUS_IGNORE), flag, "MPI_Request_get_status ?1", "MPI_Request_get_status -1(%d,22,12)", from);
  DO(MPI_Wait(&r[2], MPI_STATUS_IGNORE), "MPI_Wait");
  for (int i = 0; i < 1000; i++) MPI_Test(r, &flag, MPI_STATUS_IGNORE); expect(__LINE__, "MPI_Test ?12 x1000");
  BARRIER(), SEND(24);
  UNTIL(MPI_Test(r, &flag, MPI_STATUS_IGNORE), flag, "MPI_Test ?13", "MPI_Test -13(%d,24,12)", from);

  DO(MPI_Grequest_start(query, release, cancel, NULL, r), "MPI_Grequest_start +other(,0)");
  MPI_Grequest_complete(r[0]);
  WAIT(r, "-0");
#if MPI_VERSION >= 4
  DO(MPI_Precv_init(in, 3, 1, MPI_INT, prev, 0, rev, MPI_INFO_NULL, &r[0]), "MPI_Precv_init");
  DO(MPI_Psend_init(out, 3, 1, MPI_INT, next, 0, rev, MPI_INFO_NULL, &r[1]), "MPI_Psend_init");
  DO(MPI_Startall(2, r), "MPI_Startall +other(,0) +other(,0)");
  DO(MPI_Pready(0, r[1]), "MPI_Pready");
  DO(MPI_Pready_range(1, 1, r[1]), "MPI_Pready_range");
  DO(MPI_Pready_list(1, (int[]){2}, r[1]), "MPI_Pready_list");
  UNTIL(MPI_Parrived(r[0], 0, &flag), flag, "MPI_Parrived", "MPI_Parrived");
  DO(MPI_Waitall(2, r, MPI_STATUSES_IGNORE), "MPI_Waitall -1 -0");
  for (int i = 0; i < 2; i++) DO(MPI_Request_free(&r[i]), "MPI_Request_free");
#endif
}
