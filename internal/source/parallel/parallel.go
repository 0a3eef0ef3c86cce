// Package parallel spreads independent jobs over all cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each does jobs 0 to n-1. Each goroutine passes its own scratch value to its calls.
func Each[Scratch any](n int, do func(job int, scratch *Scratch)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		wg.Go(func() {
			var scratch Scratch
			for job := int(next.Add(1)) - 1; job < n; job = int(next.Add(1)) - 1 {
				do(job, &scratch)
			}
		})
	}
	wg.Wait()
}

// For is Each for jobs that need no scratch value. A goroutine takes batch of them at a time.
func For(n, batch int, do func(job int)) {
	Each((n+batch-1)/batch, func(b int, _ *struct{}) {
		for job := b * batch; job < min(n, (b+1)*batch); job++ {
			do(job)
		}
	})
}
