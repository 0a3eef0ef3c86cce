//go:build !linux || !cgo

// Package control carries a replay's own traffic. It needs Linux and cgo.
package control
