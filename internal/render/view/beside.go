package view

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/mpistalls/mpistalls/internal/analysis"
)

// Beside names the default place for output. That is inside the folder of a result or recording, but never inside a folder of logs.
func (r *Run) Beside(path, name string) string {
	s, step := r.Step, fmt.Sprintf("step%d-%s", r.Report.Step, name)
	switch {
	case s == nil:
		return "run-" + name
	case s.Setup() == nil:
		return step
	case s.Program != nil && r.Report.Step != analysis.AllSteps:
		name = step
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return filepath.Join(filepath.Dir(path), name) // the folder was named by its manifest
	}
	return filepath.Join(path, name)
}
