//go:build !pcap && !(windows && amd64)

package capture

import (
	"net"
	"net/netip"
	"runtime"
)

// Interfaces lists the places to capture.
func Interfaces() ([]Interface, error) {
	devices, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var all []Interface
	for _, device := range devices {
		listed := Interface{Name: device.Name}
		if device.Flags&net.FlagUp == 0 {
			listed.Description = "down"
		} else if device.Flags&net.FlagLoopback != 0 {
			listed.Description = "loopback"
		}
		addresses, _ := device.Addrs() // it may have just gone
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				listed.Addresses = append(listed.Addresses, prefix)
			}
		}
		all = append(all, listed)
	}
	if runtime.GOOS == "linux" {
		all = append(all, Interface{Name: AnyInterface, Description: "all interfaces"})
	}
	return all, nil
}
