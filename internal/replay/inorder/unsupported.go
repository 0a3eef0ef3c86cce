//go:build !linux || !cgo

package inorder

import "errors"

// Run needs Linux and cgo.
func Run(Options, func(error)) error { return errors.New("replay needs Linux, and a build with cgo") }
