package traffic

// A Function is an MPI function. Recordings store its name, never its number.
type Function uint16

// A Class is what an analysis or a replay needs to know of a function.
type Class uint8

// The classes of function.
const (
	Timed     Class = iota // nothing is known of it but its time
	Blocking               // posts requests and waits for them: MPI_Send, MPI_Recv, MPI_Sendrecv, MPI_Probe
	Posting                // posts requests and returns: MPI_Isend, MPI_Start
	Waiting                // MPI_Wait and its kin
	Testing                // MPI_Test, MPI_Iprobe and their kin
	AllToAll               // no member can leave before all have entered: MPI_Barrier, MPI_Allreduce
	OneToAll               // members need the root: MPI_Bcast, MPI_Scatter
	AllToOne               // the root needs all members: MPI_Reduce, MPI_Gather
	Prefix                 // a member needs those of lower rank: MPI_Scan
	Neighbour              // a member needs its neighbours in the topology
	Managing               // makes or frees a communicator, together with its members
	Marking                // MPI_Pcontrol
)

type function struct {
	name  string
	class Class
}

var functions = []function{
	{"MPI_Send", Blocking}, {"MPI_Recv", Blocking}, {"MPI_Isend", Posting}, {"MPI_Irecv", Posting},
	{"MPI_Wait", Waiting}, {"MPI_Test", Testing}, {"MPI_Barrier", AllToAll}, {"MPI_Bcast", OneToAll},
}

// Lookup finds a function by its C name, such as "MPI_Isend".
func Lookup(name string) (Function, bool) {
	for i, f := range functions {
		if f.name == name {
			return Function(i), true
		}
	}
	return 0, false
}

func (f Function) String() string { return functions[f].name }

// Class gives a non-blocking collective the class of its blocking form.
func (f Function) Class() Class { return functions[f].class }
