package inject_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/transport"
)

func TestSyncLimit(t *testing.T) {
	step := logOf(2, message{dst: 1}, message{dst: 1, size: 4096}, message{dst: 1, size: 4097})
	for limit, want := range map[int64][]transport.Op{
		0:    {transport.Isend, transport.Isend, transport.Isend},
		4096: {transport.Issend, transport.Issend, transport.Isend},
	} {
		j := &job{Options: inject.Options{SyncLimit: limit}}
		j.plan(t, step)
		for id, op := range want {
			if send, recv := j.processes[0].Requests[id].Op, j.processes[1].Requests[id].Op; send != op || recv != transport.Irecv {
				t.Errorf("limit %d: message %d uses %v and %v, want %v", limit, id, send, recv, op)
			}
		}
	}
}

func TestOnlyUnfitChannelsAreRenumbered(t *testing.T) {
	j := &job{Options: inject.Options{MaxTag: 100}}
	j.plan(t, logOf(2, message{dst: 1, tag: 5000}, message{dst: 1, tag: 70}, message{dst: 1, tag: 5000},
		message{dst: 1, tag: 100, subtype: 1}, message{src: 1, tag: 70}))
	for i, p := range j.processes {
		var tags []int32
		for _, r := range p.Requests {
			tags = append(tags, r.Tag)
		}
		if want := []int32{1, 0, 1, 100, 70}; !slices.Equal(tags, want) {
			t.Errorf("process %d has tags %v, want %v", i, tags, want)
		}
	}
}

func TestPlansThatCannotBe(t *testing.T) {
	step := logOf(2, message{dst: 1, tag: 7}, message{dst: 1, tag: 8}, message{dst: 1, tag: 9, sent: 1e9})
	for want, o := range map[string]inject.Options{
		"tick rate of the log": {},
		"over a year":          {TickRate: 1, Pace: inject.Log},
		`"xv" needs 3 tags from process 0 to 1, but this MPI has 2`: {TickRate: 1e9, MaxTag: 1},
	} {
		if _, err := inject.NewPlan(step, match(t, step), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

func TestFilter(t *testing.T) {
	step := logOf(2, message{dst: 1, tag: 1, sent: 10, posted: 99}, message{dst: 1, tag: 2, sent: 20, subtype: 1},
		message{dst: 1, tag: 3, sent: 30}, message{dst: 1, tag: 4, sent: 40, subtype: 2})
	step.Subtypes = append(step.Subtypes, mpiuse.Subtype{Name: "Rho"})
	for _, c := range []struct {
		inject.Filter
		want string
	}{
		{inject.Filter{}, "1234"},
		{inject.Filter{Subtypes: []string{"XV"}}, "13"},
		{inject.Filter{Subtypes: []string{"rho"}}, "24"},
		{inject.Filter{From: 20}, "234"},
		{inject.Filter{To: 30}, "12"},
		{inject.Filter{Subtypes: []string{"xv"}, From: 11, To: 31}, "3"},
	} {
		pairs, err := c.Apply(step, match(t, step))
		must(t, err)
		sends, err := c.Lone(step, []mpiuse.Ref{{Index: 0}, {Index: 1}, {Index: 2}, {Index: 3}})
		must(t, err)
		var got, gotLone string
		for _, pair := range pairs {
			got += fmt.Sprint(step.At(pair.Recv).Tag)
		}
		for _, ref := range sends {
			gotLone += fmt.Sprint(step.At(ref).Tag)
		}
		if got != c.want || gotLone != c.want {
			t.Errorf("%+v keeps the pairs %s and the lone sends %s, want %s", c.Filter, got, gotLone, c.want)
		}
	}
	if _, err := (inject.Filter{Subtypes: []string{"x"}}).Apply(step, nil); err == nil || !strings.Contains(err.Error(), `choose from ["xv" "rho"`) {
		t.Errorf("an unknown subtype gave %v", err)
	}
}
