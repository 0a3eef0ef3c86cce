//go:build !linux

package host

import (
	"runtime"
	"time"
)

// Yield offers the CPU to another goroutine.
func Yield() { runtime.Gosched() }

// Sleep blocks for some nanoseconds.
func Sleep(ns int64) { time.Sleep(time.Duration(ns)) }
