package mpiuse

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/mpistalls/mpistalls/internal/words/lazy"
)

// At a restart SWIFT writes the parameters that changed, and adds the step to the name.
var parametersName = lazy.Regexp(`^used_parameters\.yml(?:\.(\d{1,9}))?$`)

// readParameters learns the message limits from one folder's files, and returns
// the stem of the name of its timesteps file.
func (l *Logs) readParameters(files []string) (stem string) {
	for _, path := range files {
		m := parametersName().FindStringSubmatch(plainName(path))
		if m == nil {
			continue
		}
		var root yaml.Node
		err := readText(path, func(r io.Reader) error { return yaml.NewDecoder(io.LimitReader(r, 16<<20)).Decode(&root) })
		limit, stated := int64(-1), parameter(&root, "mpi_message_limit")
		switch {
		case stated != nil:
			kib, ok := integer([]byte(stated.Value))
			if limit = kib << 10; !ok || kib < 0 || kib > math.MaxInt32 {
				limit, err = -1, fmt.Errorf("line %d: mpi_message_limit is %.40q, which is no whole number of KiB", stated.Line, stated.Value)
			}
		case err != nil && !errors.Is(err, io.EOF):
		case m[1] == "":
			err = errors.New("it has no mpi_message_limit")
		default: // the restart left it as it was
			continue
		}
		if err != nil {
			l.note("SWIFT's limit for Issend cannot be read from %s (%v); give a replay --sync-limit.", path, err)
		}
		if restart, err := strconv.Atoi(m[1]); err == nil {
			l.Run.limits = append(l.Run.limits, change[int64]{restart, limit})
			continue
		}
		l.Run.MessageLimit = limit
		if name := parameter(&root, "timestep_file_name"); name != nil {
			stem = plainName(name.Value)
		}
	}
	slices.SortFunc(l.Run.limits, func(a, b change[int64]) int { return a.from - b.from })
	return cmp.Or(stem, "timesteps")
}

// parameter finds the last value of a key, in any section. It walks the nodes
// because SWIFT may repeat a key, which decoding would refuse.
func parameter(n *yaml.Node, key string) (value *yaml.Node) {
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 1 && n.Content[i-1].Value == key {
			value = cmp.Or(child.Alias, child)
		} else {
			value = cmp.Or(parameter(child, key), value)
		}
	}
	return value
}
