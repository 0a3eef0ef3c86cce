package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/internal/launch"
)

// A Plan is what to sweep. A sweep resumes only under the same plan.
type Plan struct {
	// Args are the arguments of replay that every run shares, with the log.
	Args []string `json:"args"`
	// Libraries are launchers or library files. The first is the baseline's; none
	// leaves the choice to replay.
	Libraries    []string `json:"libraries"`
	FixedLibrary bool     `json:"-"` // Args choose it
	Axes         []Axis   `json:"axes"`
	Grids        []string `json:"grids"`
	Metric       string   `json:"metric"`
	Rounds       int      `json:"rounds"` // launches of each set-up
	Confirm      int      `json:"-"`      // fresh launches of the leader, and of the baseline; a resumed sweep may add some
	// Program is the arguments of record that run the real program. If there are
	// any, the fresh launches are of that.
	Program []string `json:"program,omitempty"`
	Input   `json:"-"`
}

// shareable is the plan as it may be stored.
func (p Plan) shareable() Plan {
	p.Args, p.Axes = launch.Shareable(p.Args), slices.Clone(p.Axes)
	if p.Program != nil {
		p.Program = []string{launch.Fingerprint(fmt.Sprint(p.Program))}
	}
	for i, axis := range p.Axes {
		p.Axes[i] = Axis(Settings(axis).shareable())
	}
	return p
}

// AddAxes reads the axes as users type them, and then fills in what they left out.
func (p *Plan) AddAxes(env, flags, launcherArgs []string) error {
	envAxes, envErr := parseAxes(Env, env)
	flagAxes, flagErr := parseAxes(Flag, flags)
	launcherAxes, launcherErr := parseAxes(Launcher, launcherArgs)
	p.Axes = slices.Concat(envAxes, flagAxes, launcherAxes)
	for _, name := range p.Libraries {
		if _, err := launch.Find(name); name == "" || err != nil && !IsLibrary(name) {
			return fmt.Errorf("--mpi: found no launcher %q; give openmpi or mpich if installed, or the path of an mpirun or a libmpi.so", name)
		}
	}
	var installed []string
	for _, l := range launch.Installed() {
		installed = append(installed, l.Name)
	}
	p.complete(installed)
	p.Metric = cmp.Or(p.Metric, compare.Span.Name)
	return cmp.Or(envErr, flagErr, launcherErr)
}

// complete gives a plan with nothing to vary the built-in grids, and gives grids
// the installed libraries that they are for.
func (p *Plan) complete(installed []string) {
	if len(p.Axes) == 0 && len(p.Grids) == 0 && len(p.Libraries) < 2 {
		p.Grids = []string{Auto}
	}
	if len(p.Libraries) > 0 || p.FixedLibrary {
		return
	}
	for _, name := range installed {
		if (slices.Contains(p.Grids, Auto) || slices.Contains(p.Grids, name)) && !slices.Contains(p.Libraries, name) {
			p.Libraries = append(p.Libraries, name)
		}
	}
}

func (p *Plan) check() (compare.Metric, error) {
	switch {
	case len(slices.Compact(slices.Sorted(slices.Values(p.Libraries)))) < len(p.Libraries):
		return compare.Metric{}, errors.New("--mpi names one MPI twice; name each once")
	case p.Rounds < 1 || p.Confirm < 1:
		return compare.Metric{}, errors.New("--rounds and --confirm must be at least 1")
	}
	return compare.FindMetric(p.Metric)
}
