//go:build !linux

package record

// Recover has nothing to do where no job is recorded.
func Recover(string) {}

// Turn has nobody to wait for where no job is recorded.
func Turn(string) (done func()) { return func() {} }
