package csource

import (
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/traffic"
)

// A form is how a collective is written. Its data is plain bytes, in equal blocks.
type form struct {
	name, arguments string // IN is the buffer, and N the size of a block
	divided         bool   // a member's bytes are one block for each member
}

const (
	reducing = "out, IN, N, MPI_BYTE, MPI_BOR, "
	moving   = "out, N, MPI_BYTE, IN, N, MPI_BYTE, "
)

// forms are tried in order against a part of the function's name, so that one also
// stands for its uneven and neighbourhood kin. A barrier stands for all the rest.
var forms = []form{
	{"allreduce", reducing, false}, {"reduce_scatter_block", reducing, true}, {"reduce", reducing + "ROOT, ", false},
	{"exscan", reducing, false}, {"scan", reducing, false}, {"bcast", "IN, N, MPI_BYTE, ROOT, ", false},
	{"allgather", moving, false}, {"gather", moving + "ROOT, ", false}, {"scatter", moving + "ROOT, ", true}, {"alltoall", moving, true},
}

func (n *needs) formOf(f traffic.Function, comm int32) form {
	name := strings.ToLower(f.String())
	if name == "mpi_reduce_scatter" {
		name += "_block"
	}
	i := slices.IndexFunc(forms, func(form form) bool { return strings.Contains(name, form.name) })
	if i < 0 || len(n.program.Comms[comm].Remote) > 0 {
		return form{name: "barrier"}
	}
	return forms[i]
}

// isCollective reports whether all members make the call, and may wait in it.
func isCollective(c *traffic.Call) bool {
	class := c.Function.Class()
	return c.Comm != traffic.None && len(c.Posted) == 0 &&
		(class.Collective() || class == traffic.Joint || class == traffic.Managing && c.Function.String() != "MPI_Comm_free")
}

// collective adds a blocking collective, or else one with a request. Members must
// agree on the size of a block, so each takes the largest that any has had so far.
func (s *script) collective(f traffic.Function, comm, root int32, bytes int64, id traffic.RequestID) {
	form, members, m := s.formOf(f, comm), s.members(comm), meeting{comm, s.begun[comm], f}
	if s.begun[comm]++; form.divided {
		bytes /= int64(len(members))
	}
	block := max(s.blocks[m], bytes)
	s.blocks[m] = block

	name, buffer, request, slot := "MPI_"+strings.ToUpper(form.name[:1])+form.name[1:], "in[SLOTS]", "", int64(0)
	note := ""
	if name != f.String() {
		note = " /* for " + f.String() + " */"
	}
	if id != 0 {
		name, buffer, request, slot = "MPI_I"+form.name, "in[%s]", ", &r[%s]", s.open(id)
	}
	var numbers []int64
	arguments := strings.Split(form.arguments, ", ")
	for i, argument := range arguments {
		switch argument {
		case "IN":
			if arguments[i] = buffer; id != 0 {
				numbers = append(numbers, slot)
			}
		case "N":
			arguments[i], numbers, s.Bytes = "%s", append(numbers, block), max(s.Bytes, block)
		case "ROOT":
			arguments[i], numbers = "%s", append(numbers, int64(slices.Index(members, root)))
		}
	}
	if form.divided || strings.HasPrefix(form.arguments, moving) {
		s.Bytes = max(s.Bytes, block*int64(len(members)))
	}
	text, index := s.comm(comm)
	if numbers = append(numbers, index...); id != 0 {
		numbers = append(numbers, slot)
	}
	s.add(name+"("+strings.Join(arguments, ", ")+text+request+");"+note, numbers...)
}
