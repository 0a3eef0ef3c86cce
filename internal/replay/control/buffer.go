//go:build linux && cgo

package control

import "golang.org/x/sys/unix"

// A buffer is memory that MPI may register for RDMA. The Go heap will not do: the
// runtime drops pages by a raw system call that MPI's registration cache cannot
// see, and the network card would then use the old ones. For the same reason, an
// address that a buffer has had is never used again.
type buffer []byte

// sized returns the start of the buffer, which loses its content if it has to grow.
func (n *Net) sized(b *buffer, length int) []byte {
	const least = 64 << 10
	if length > len(*b) {
		grown, err := unix.Mmap(-1, 0, max(least, length, 2*len(*b)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		n.must(err)
		b.release()
		*b = grown
	}
	return (*b)[:length]
}

// release gives back the memory, and keeps its addresses reserved.
func (b *buffer) release() {
	_ = unix.Madvise(*b, unix.MADV_DONTNEED)
	*b = nil
}
