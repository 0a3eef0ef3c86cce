package host

import (
	"os"
	"runtime"
	"slices"
	"testing"
	"testing/fstest"
)

func TestMemoryPools(t *testing.T) {
	const cgroup = "sys/fs/cgroup/"
	for name, c := range map[string]struct {
		files map[string]string
		want  []Pool
	}{
		"version 2, limited above the task": {map[string]string{
			"proc/self/cgroup":             "0::/job/task\n",
			cgroup + "job/task/memory.max": "max\n",
			cgroup + "job/memory.max":      "1000\n",
			cgroup + "job/memory.stat":     "anon_thp 7\nanon 100\nfile 800\nshmem 50\n",
		}, []Pool{{"the limit of cgroup /job", 850}}},
		"version 1, with one limit used up": {map[string]string{
			"proc/self/cgroup": "5:cpu,cpuacct:/other\n4:memory:/job/task\n0::/\n",
			cgroup + "memory/job/task/memory.limit_in_bytes": "500\n",
			cgroup + "memory/job/task/memory.stat":           "rss 1\ntotal_rss 100\ntotal_cache 300\ntotal_shmem 20\n",
			cgroup + "memory/job/memory.limit_in_bytes":      "1000\n",
			cgroup + "memory/job/memory.stat":                "total_rss 1200\n",
		}, []Pool{{"the limit of cgroup /job/task", 380}, {"the limit of cgroup /job", 0}}},
		"a container that sees its own group as the root": {map[string]string{
			"proc/self/cgroup":                      "4:memory:/docker/abc\n",
			cgroup + "memory/memory.limit_in_bytes": "700\n",
		}, []Pool{{"the limit of cgroup /", 700}}},
		"no cgroups": {},
	} {
		root, files := t.TempDir(), fstest.MapFS{"proc/meminfo": {Data: []byte("MemFree: 1 kB\nMemAvailable:   4 kB\n")}}
		for path, text := range c.files {
			files[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if err := os.CopyFS(root, files); err != nil {
			t.Fatal(err)
		}
		if got, want := memoryPools(root), append([]Pool{{"free memory", 4096}}, c.want...); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestInspectSeesThisMachine(t *testing.T) {
	if i := Inspect(); len(i.CPUs) != runtime.NumCPU() || i.Machine == "" || len(i.Memory) == 0 || FreeDisk("/no/such/folder") != -1 {
		t.Errorf("%+v", i)
	}
}
