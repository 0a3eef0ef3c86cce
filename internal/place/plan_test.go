package place

import (
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestTrafficCountsEachMessageOnce(t *testing.T) {
	const log = `# stic etic dtic step rank otherrank type itype subtype isubtype activation tag size sum
10 10 0 1 0 2 send 23 xv 9 1 7 100 100
20 20 10 1 0 2 send 23 xv 9 0 7 -100 0
10 10 0 1 2 0 recv 24 xv 9 1 7 100 100
20 20 10 1 2 0 recv 24 xv 9 0 7 -100 0
30 30 0 2 2 3 recv 24 xv 9 1 7 40 40
40 40 10 2 2 3 recv 24 xv 9 0 7 -40 0
`
	src, err := source.Open([]string{"-"}, source.Options{Stdin: strings.NewReader(log)})
	if err != nil {
		t.Fatal(err)
	}
	problem := func(steps ...int) (Problem, error) {
		ranks, volumes, err := src.Volumes(steps)
		if err != nil {
			t.Fatal(err)
		}
		return NewProblem(ranks, volumes)
	}
	// Rank 1 is idle, and rank 3 left no rows.
	p, err := problem()
	if err != nil || !slices.Equal(p.Loads, []int64{100, 0, 140, 40}) || !slices.Equal(p.Links, []traffic.Volume{link(0, 2, 100), link(3, 2, 40)}) {
		t.Errorf("all steps: %+v, %v", p, err)
	}
	if p, err = problem(1, 1); err != nil || !slices.Equal(p.Loads, []int64{100, 0, 100}) {
		t.Errorf("step 1: %+v, %v", p, err)
	}
}

func TestLayoutFiles(t *testing.T) {
	named := &Plan{Ranks: 3, Nodes: 2, Hosts: []string{"a", "b"}, Node: []int32{1, 0, 1}}
	nameless := &Plan{Ranks: 2, Nodes: 2, Node: []int32{1, 0}}
	for _, c := range []struct {
		got  []byte
		want string
	}{
		{named.Hostfile(), "b\na\nb\n"},
		{named.Rankfile(5), "rank 0=b slot=0-1\nrank 1=a slot=0-4\nrank 2=b slot=2-4\n"},
		{named.Rankfile(2), "rank 0=b slot=0\nrank 1=a slot=0-1\nrank 2=b slot=1\n"},
		{nameless.Rankfile(0), "rank 0=+n1 slot=S*\nrank 1=+n0 slot=S*\n"},
	} {
		if string(c.got) != c.want {
			t.Errorf("got\n%swant\n%s", c.got, c.want)
		}
	}
}

func TestParseHosts(t *testing.T) {
	if hosts, err := ParseHosts("n1, n2.lab\r\nn1\nn3,"); err != nil || !slices.Equal(hosts, []string{"n1", "n2.lab", "n3"}) {
		t.Errorf("got %q, %v", hosts, err)
	}
	for _, bad := range []string{"n[01-04]", "n1:4", "a slot=3", "-x"} {
		if hosts, err := ParseHosts(bad); err == nil {
			t.Errorf("%q gave %q", bad, hosts)
		}
	}
}
