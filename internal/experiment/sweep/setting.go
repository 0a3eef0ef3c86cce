package sweep

import (
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/mpistalls/mpistalls/internal/launch"
)

// A Kind is what a setting acts on.
type Kind string

// The kinds of Setting.
const (
	MPI      Kind = "mpi"      // Value is a launcher's name or path, or a library's path
	Env      Kind = "env"      // a variable in the ranks
	Flag     Kind = "flag"     // a flag of replay, named without dashes
	Launcher Kind = "launcher" // Value is arguments of the launcher, quoted as for a shell
)

// A Setting is one change to the baseline.
type Setting struct {
	Kind  Kind   `json:"kind"`
	Name  string `json:"name,omitempty"`
	Value string `json:"value"`
}

// An Axis is settings that exclude each other. Leaving it alone is always tried too.
type Axis []Setting

// Settings make one set-up. None is the baseline.
type Settings []Setting

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	flagName     = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
)

// parseAxes reads axes of variables or flags, each NAME=VALUE,VALUE, or a launcher's such as "--bind-to core".
// A value that holds a comma goes in double quotes. A name given twice makes one axis.
func parseAxes(kind Kind, specs []string) ([]Axis, error) {
	var axes []Axis
	for _, spec := range specs {
		name, values, err := parseAxis(kind, spec)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(axes, func(a Axis) bool { return a[0].Name == name })
		if i < 0 {
			i, axes = len(axes), append(axes, nil)
		}
		for _, value := range values {
			if s := (Setting{kind, name, strings.TrimSpace(value)}); !slices.Contains(axes[i], s) {
				axes[i] = append(axes[i], s)
			}
		}
	}
	return axes, nil
}

func parseAxis(kind Kind, spec string) (name string, values []string, err error) {
	if kind == Launcher {
		words, err := shellquote.Split(spec)
		if err != nil || len(words) == 0 {
			return "", nil, fmt.Errorf("--launcher-args %q: expected arguments as you would type them, as in --launcher-args '--bind-to core'", spec)
		}
		return "", []string{shellquote.Join(words...)}, nil
	}
	name, list, _ := strings.Cut(spec, "=")
	valid, example := variableName, `UCX_TLS=tcp,"sm,self"`
	if kind == Flag {
		name, valid, example = strings.TrimPrefix(name, "--"), flagName, "poll=test,testsome"
	}
	r := csv.NewReader(strings.NewReader(list))
	r.TrimLeadingSpace = true
	lines, err := r.ReadAll()
	if err != nil || len(lines) != 1 || !valid.MatchString(name) || slices.Contains(lines[0], "") {
		return "", nil, fmt.Errorf("--%s %q: expected a name and its values, as in --%[1]s '%[3]s'", kind, spec, example)
	}
	return name, lines[0], nil
}

// IsLibrary tells a library's path from a launcher's.
var IsLibrary = regexp.MustCompile(`\.so(\.[0-9]+)*$`).MatchString

// args returns the flags of replay that make the set-up.
func (s Settings) args() []string {
	var args []string
	for _, set := range s {
		switch {
		case set.Kind == MPI && IsLibrary(set.Value):
			args = append(args, "--mpi-lib="+set.Value)
		case set.Kind == MPI:
			args = append(args, "--launcher="+set.Value)
		case set.Kind == Env:
			args = append(args, "--env="+set.Name+"="+set.Value)
		case set.Kind == Flag:
			args = append(args, "--"+set.Name+"="+set.Value)
		default:
			words, _ := shellquote.Split(set.Value) // parseAxis quoted them
			for _, word := range words {
				args = append(args, "--launcher-arg="+word)
			}
		}
	}
	return args
}

// String names the set-up for people.
func (s Settings) String() string {
	var parts []string
	for _, set := range s {
		switch set.Kind {
		case Env:
			parts = append(parts, set.Name+"="+shellquote.Join(set.Value))
		case Flag:
			parts = append(parts, "--"+set.Name+" "+shellquote.Join(set.Value))
		default:
			parts = append(parts, set.Value)
		}
	}
	if len(parts) == 0 {
		return "unchanged"
	}
	return strings.Join(parts, " ")
}

var unfitForFolder = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// folder returns a name that people can read, and that no other set-up has.
func (s Settings) folder() string {
	s = s.shareable()
	name := strings.Trim(unfitForFolder.ReplaceAllString(s.String(), "-"), "-")
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", s.args()))
	return fmt.Sprintf("%.60s.%x", name, digest[:3])
}

// shareable hides the values that may be secret.
func (s Settings) shareable() Settings {
	s = slices.Clone(s)
	for i, set := range s {
		switch set.Kind {
		case Env:
			s[i].Value = launch.ShareableValue(set.Name, set.Value)
		case Launcher:
			s[i].Value = strings.ReplaceAll(shellquote.Join(launch.Shareable(Settings{set}.args())...), "--launcher-arg=", "")
		}
	}
	return s
}

// within reports whether other has every setting of s.
func (s Settings) within(other Settings) bool {
	return !slices.ContainsFunc(s, func(set Setting) bool { return !slices.Contains(other, set) })
}
