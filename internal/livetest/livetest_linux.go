// Package livetest gives a test a network of its own to capture on.
package livetest

import (
	"encoding/binary"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Full reports whether PLAYTAP_FULL=1 asks for every test, however slow or demanding.
func Full() bool { return os.Getenv("PLAYTAP_FULL") == "1" }

// Lacks skips a test that cannot run here, or fails it in a full run.
func Lacks(tb testing.TB, what string, err error) {
	tb.Helper()
	if Full() {
		tb.Fatalf("PLAYTAP_FULL=1 needs %s: %v", what, err)
	}
	tb.Skipf("needs %s: %v", what, err)
}

// Needs checks that programs are installed.
func Needs(tb testing.TB, programs ...string) {
	tb.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Lacks(tb, program, err)
		}
	}
}

// Isolate moves the calling goroutine, and the processes that it starts, into new
// network and mount namespaces. They hold lo and the silent veth pair va and vb.
// Other goroutines stay outside, so each subtest must call it for itself.
func Isolate(tb testing.TB) {
	tb.Helper()
	Needs(tb, "ip")
	runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
	if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWNS); err != nil {
		Lacks(tb, "root, to create namespaces", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		Lacks(tb, "private mounts", err)
	}
	// IPv6 would solicit routers on each new interface.
	if err := os.WriteFile("/proc/sys/net/ipv6/conf/default/disable_ipv6", []byte("1"), 0); err != nil && !os.IsNotExist(err) {
		Lacks(tb, "a writable /proc/sys", err)
	}
	IP(tb, "link set lo up", "link add va mtu 65535 type veth peer name vb mtu 65535", "link set va up", "link set vb up")
}

// IP runs commands of ip(8).
func IP(tb testing.TB, commands ...string) {
	tb.Helper()
	ip := exec.Command("ip", "-batch", "-")
	ip.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if out, err := ip.CombinedOutput(); err != nil {
		tb.Fatalf("ip %q: %v\n%s", commands, err, out)
	}
}

// Wire returns a function that sends an Ethernet frame out of va, to arrive at vb.
func Wire(tb testing.TB) (send func(frame []byte)) {
	tb.Helper()
	device, err := net.InterfaceByName("va")
	if err != nil {
		tb.Fatal(err)
	}
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { unix.Close(fd) })
	return func(frame []byte) {
		to := &unix.SockaddrLinklayer{Ifindex: device.Index, Protocol: binary.NativeEndian.Uint16(frame[12:])}
		if err := unix.Sendto(fd, frame, 0, to); err != nil {
			tb.Fatal(err)
		}
	}
}

// Tun creates the device tun0. IP packets written to the file arrive on it.
func Tun(tb testing.TB) *os.File {
	tb.Helper()
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		Lacks(tb, "/dev/net/tun", err)
	}
	file := os.NewFile(uintptr(fd), "tun0")
	tb.Cleanup(func() { file.Close() })
	request, _ := unix.NewIfreq("tun0") // the name fits
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		tb.Fatal(err)
	}
	IP(tb, "link set tun0 mtu 65535 up")
	return file
}
