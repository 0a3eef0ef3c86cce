package main

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/replay"
)

// commit is set by the release script, for builds in which Go does not stamp it.
var commit string

// version names this build: its module version, if it has one, and its commit.
func version() string {
	release, revision := "", commit
	if info, ok := debug.ReadBuildInfo(); ok {
		release = strings.TrimPrefix(info.Main.Version, "(devel)") // A pseudo-version ends in the commit.
		for _, s := range info.Settings {
			if s.Key == "vcs.revision" {
				revision = cmp.Or(revision, s.Value)
			}
		}
	}
	if revision != "" {
		revision = "commit " + revision
	}
	return cmp.Or(strings.TrimSpace(release+" "+revision), "(built without version control data)")
}

// addVersionFlag makes --version load the MPI that a replay would, to name it.
func addVersionFlag(root *cobra.Command) {
	cobra.AddTemplateFunc("mpi", func() string {
		library, err := replay.Library(launch.Libraries())
		if err != nil {
			reason, _, _ := strings.Cut(err.Error(), "\n")
			return fmt.Sprintf("none (%s)", reason)
		}
		return library
	})
	root.Version = version()
	root.SetVersionTemplate("mpistalls {{.Version}}\nMPI: {{mpi}}\n")
}
