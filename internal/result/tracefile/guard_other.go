//go:build !linux

package tracefile

// ServeGuard reports that this process is no guard: replays need Linux.
func ServeGuard() (served bool, err error) { return false, nil }
