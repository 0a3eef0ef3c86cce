package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Spool is the node-local folder that the probe writes to. Its owner holds a lock
// on it, so a spool with no lock has lost its owner.
type Spool struct {
	Dir  string
	Room int64 // free bytes when it was made
	lock *os.File
}

// spoolRoots come in order of choice. Memory is best: writing to a disk can stall a page fault inside an MPI call.
func spoolRoots() []string { return slices.Compact([]string{"/dev/shm", os.TempDir(), "/tmp"}) }

func spoolPrefix(job string) string { return fmt.Sprintf("mpistalls-spool-%d-%s", os.Getuid(), job) }

// NewSpool makes a spool in the first local place that has ample room, or else in the roomiest.
func NewSpool(job string) (*Spool, error) {
	const ample = 1 << 30 // MPI needs /dev/shm too, and a container's may have only 64 MB
	var root string
	s := &Spool{}
	for _, candidate := range spoolRoots() {
		var fs unix.Statfs_t
		if s.Room < ample && Local(candidate) && unix.Access(candidate, unix.W_OK) == nil && unix.Statfs(candidate, &fs) == nil {
			if room := int64(fs.Bavail) * int64(fs.Bsize); room > s.Room { //nolint:unconvert // its type varies
				root, s.Room = candidate, room
			}
		}
	}
	if root == "" {
		return nil, errors.New("neither /dev/shm nor TMPDIR is a local folder with free space")
	}
	var err error
	if s.Dir, err = os.MkdirTemp(root, spoolPrefix(job)+"-"); err != nil {
		return nil, err
	}
	s.lock = lock(s.Dir, time.Second)
	return s, os.WriteFile(filepath.Join(s.Dir, ownedName), nil, 0o600)
}

// ownedName appears once the lock is held, and closingName once the program has ended.
const ownedName, closingName = "owned", "closing"

// Closing tells readers that the last calls are on their way.
func (s *Spool) Closing() { _ = os.WriteFile(filepath.Join(s.Dir, closingName), nil, 0o600) }

// Remove deletes the spool.
func (s *Spool) Remove() {
	_ = os.RemoveAll(s.Dir)
	_ = s.lock.Close()
}

// Local reports whether a path is on a file system known to be this host's own.
func Local(path string) bool {
	const zfsMagic = 0x2fc12fc1
	var fs unix.Statfs_t
	return unix.Statfs(path, &fs) == nil && slices.Contains([]uint32{unix.TMPFS_MAGIC, unix.RAMFS_MAGIC, unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC,
		unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic}, uint32(fs.Type))
}

// lock returns nil if it cannot have the lock within the longest time.
func lock(path string, longest time.Duration) *os.File {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	for end := time.Now().Add(longest); ; time.Sleep(5 * time.Millisecond) {
		if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return file
		} else if !errors.Is(err, unix.EWOULDBLOCK) || !time.Now().Before(end) {
			_ = file.Close()
			return nil
		}
	}
}

// longestTurn is how long one rank may need for the symbols of a very large program.
const longestTurn = 30 * time.Second

// Turn makes the processes that lock a path take turns, until the result is called.
// It only saves work, so it goes ahead without the lock if it must.
func Turn(path string) (done func()) {
	file := lock(path, longestTurn)
	return func() { _ = file.Close() }
}

// Recover finishes the work of this user's recorders on this host that were killed
// with their job, and removes their spools. Given a job, it looks at that one alone,
// and waits for those of its recorders that are closing.
func Recover(job string) {
	for _, root := range spoolRoots() {
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), spoolPrefix(job)) {
				continue
			}
			dir := filepath.Join(root, entry.Name())
			if info, err := entry.Info(); err != nil || !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() || !exists(dir, ownedName) {
				continue
			}
			var patience time.Duration
			if job != "" && exists(dir, closingName) {
				patience = longestTurn
			}
			if s := (&Spool{Dir: dir, lock: lock(dir, patience)}); s.lock != nil {
				s.finish()
				s.Remove()
			}
		}
	}
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func (s *Spool) finish() {
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		w := &Writer{}
		data, _ := os.ReadFile(filepath.Join(s.Dir, entry.Name(), writerName))
		if json.Unmarshal(data, w) != nil || w.End.State != traffic.Running {
			continue
		}
		if m, err := readManifest(w.Dir); err != nil || m.Job != w.Job {
			continue // The folder has been removed, and may be another run's by now.
		}
		w.End.State = traffic.Vanished
		w.End.Extend(probe.Threads(w.Spool), 0)
		_, _ = w.Collect(true), w.Save(true) // The rank's file says what went wrong.
	}
}
