//go:build !windows

package machine

import (
	"net"
	"syscall"
)

// errRefused is how a dialed UDP socket tells of "port unreachable".
const errRefused = syscall.ECONNREFUSED

func hearRefusals(*net.UDPConn) {}
