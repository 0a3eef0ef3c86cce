// Package e2e tests the built program, under real launchers where it needs MPI.
package e2e

import (
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

func TestMain(m *testing.M) { mpitest.Main(m) }
