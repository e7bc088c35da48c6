package machine

import (
	"net"
	"syscall"
	"unsafe"
)

// errRefused is how a dialed UDP socket tells of "port unreachable".
const errRefused = syscall.WSAECONNRESET

// hearRefusals turns on what package net turns off for every UDP socket. If that
// fails, a closed port looks like a silent one.
func hearRefusals(conn *net.UDPConn) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(socket uintptr) {
		on, returned := uint32(1), uint32(0)
		_ = syscall.WSAIoctl(syscall.Handle(socket), syscall.SIO_UDP_CONNRESET, (*byte)(unsafe.Pointer(&on)), uint32(unsafe.Sizeof(on)), nil, 0, &returned, nil, 0)
	})
}
