package traffic

import "strings"

// A Function is an MPI function. Recordings store its name, never its number.
// A large-count form, such as MPI_Send_c, is the same Function as its plain form.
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
	Joint                  // a one-sided or file call that all members make, and may wait in: MPI_Win_fence
	Closing                // MPI_Finalize and MPI_Abort
)

// Collective reports whether the class is one of MPI's collective operations.
func (c Class) Collective() bool { return AllToAll <= c && c <= Neighbour }

// Together reports whether all members of a communicator make such a call, so that it has a place in their common order.
func (c Class) Together() bool { return c.Collective() || c == Managing || c == Joint }

type function struct {
	name, parameters string
	class            Class
	blocking         Function
}

var functions, functionByName = expand(operations)

// expand derives each operation's non-blocking and persistent functions from its blocking one.
func expand(operations []operation) (list []function, byName map[string]Function) {
	byName = map[string]Function{}
	for _, op := range operations {
		blocking := Function(len(list))
		for form, name := range strings.Fields(op.names) {
			f := function{name, op.parameters, op.class, blocking}
			posting := strings.TrimSuffix(op.parameters, " status")
			switch {
			case form == 1 && (op.class.Collective() || op.class == Managing):
				f.parameters = posting + " newrequest"
			case form == 1:
				f.parameters, f.class = posting+" newrequest", Posting
			case form == 2 && op.class.Collective():
				f.parameters, f.class = posting+" _ newrequest +persistent", Timed
			case form == 2:
				f.parameters, f.class = posting+" newrequest +persistent", Timed
			}
			byName[name] = Function(len(list))
			list = append(list, f)
		}
	}
	return list, byName
}

// Functions is the number of functions. They are numbered from 0.
func Functions() int { return len(functions) }

// Lookup finds a function by its C name, such as "MPI_Isend".
func Lookup(name string) (Function, bool) {
	f, ok := functionByName[name]
	return f, ok
}

func (f Function) String() string { return functions[f].name }

// Class gives a non-blocking collective the class of its blocking form. A call
// that only prepares a persistent request is Timed: MPI_Start posts it.
func (f Function) Class() Class { return functions[f].class }

// Blocking is MPI_Bcast for MPI_Ibcast and MPI_Bcast_init, and so on. Any other function is its own.
func (f Function) Blocking() Function { return functions[f].blocking }

// Parameters names the C parameters in order, with _ for one that is not
// recorded. A word that starts with + is a trait of the function instead.
func (f Function) Parameters() []string { return strings.Fields(functions[f].parameters) }
