package host

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// fabrics names the network behind a device that a process has open.
var fabrics = map[string]string{"/dev/infiniband/": "verbs", "/dev/cxi": "Slingshot", "/dev/hfi1": "Omni-Path"}

// Network returns the bytes that this process has received on its open TCP
// connections, and the fabric whose device it has open, if any.
func Network() (tcpBytes uint64, fabric string) {
	files, _ := os.ReadDir("/proc/self/fd")
	for _, file := range files {
		fd, _ := strconv.Atoi(file.Name())
		if info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
			tcpBytes += info.Bytes_received
		}
		target, _ := os.Readlink("/proc/self/fd/" + file.Name())
		for prefix, name := range fabrics {
			if strings.HasPrefix(target, prefix) {
				fabric = name
			}
		}
	}
	return tcpBytes, fabric
}
