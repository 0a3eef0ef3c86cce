package host

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Yield offers the CPU to another runnable thread.
func Yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// Sleep blocks the thread for some nanoseconds. time.Sleep resolves to a millisecond.
func Sleep(ns int64) {
	d := unix.NsecToTimespec(ns)
	_ = unix.Nanosleep(&d, nil)
}

// Inspect describes the calling thread's place.
func Inspect() Info {
	name, _ := os.Hostname()
	machine := strings.TrimSpace(read("/proc/sys/kernel/random/boot_id"))
	if machine == "" {
		machine = name
	}
	namespace, _ := os.Readlink("/proc/self/ns/time")
	info := Info{Name: name, Machine: machine, Clock: machine + namespace, Memory: memoryPools("/")}
	var mask unix.CPUSet
	if unix.SchedGetaffinity(0, &mask) == nil {
		for cpu := 0; len(info.CPUs) < mask.Count(); cpu++ {
			if mask.IsSet(cpu) {
				info.CPUs = append(info.CPUs, cpu)
			}
		}
	}
	info.Online = len(regexp.MustCompile(`(?m)^cpu\d`).FindAllString(read("/proc/stat"), -1))
	return info
}

// FreeDisk is the space left for this user on the file system of path, or -1.
func FreeDisk(path string) int64 {
	var fs unix.Statfs_t
	if unix.Statfs(path, &fs) != nil || fs.Blocks == 0 {
		return -1
	}
	return int64(fs.Bavail) * fs.Bsize
}

// memoryPools lists the machine's memory and every cgroup above this process that limits it.
func memoryPools(root string) []Pool {
	var pools []Pool
	if kib, ok := field(read(filepath.Join(root, "proc/meminfo")), "MemAvailable:"); ok {
		pools = append(pools, Pool{"free memory", kib << 10})
	}
	for line := range strings.Lines(read(filepath.Join(root, "proc/self/cgroup"))) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) != 3 || parts[1] != "" && parts[1] != "memory" {
			continue
		}
		// The page cache gives way, so only private and shared memory count as taken.
		limitFile, private, shared := "memory.max", "anon", "shmem"
		if parts[1] == "memory" { // version 1
			limitFile, private, shared = "memory.limit_in_bytes", "total_rss", "total_shmem"
		}
		for group, last := parts[2], ""; group != last; group, last = filepath.Dir(group), group {
			dir := filepath.Join(root, "sys/fs/cgroup", parts[1], group)
			if limit, err := strconv.ParseInt(strings.TrimSpace(read(filepath.Join(dir, limitFile))), 10, 64); err == nil {
				stat := read(filepath.Join(dir, "memory.stat"))
				own, _ := field(stat, private)
				common, _ := field(stat, shared)
				pools = append(pools, Pool{"the limit of cgroup " + group, max(0, limit-own-common)})
			}
		}
	}
	return pools
}

// read returns nothing for a file that this kernel does not have.
func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func field(text, name string) (int64, bool) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == name {
			n, err := strconv.ParseInt(words[1], 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}
