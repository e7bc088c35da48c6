package capture

import (
	"encoding/binary"
	"iter"
	"syscall"

	"golang.org/x/sys/unix"
)

// primaryName is the name of the interface that has an alternative name, such as
// enp0s3 for eth0. Any other name is returned as it is.
func primaryName(name string) string {
	// The ioctl that finds an interface takes 15 bytes, and alternative names have up to 127.
	table, err := syscall.NetlinkRIB(unix.RTM_GETLINK, unix.AF_UNSPEC)
	if err != nil {
		return name
	}
	links, _ := syscall.ParseNetlinkMessage(table) // the kernel's own are well-formed
	for _, link := range links {
		if link.Header.Type != unix.RTM_NEWLINK || len(link.Data) < unix.SizeofIfInfomsg {
			continue
		}
		described := link.Data[unix.SizeofIfInfomsg:]
		for properties := range attributes(described, unix.IFLA_PROP_LIST) {
			for alternative := range attributes(properties, unix.IFLA_ALT_IFNAME) {
				if unix.ByteSliceToString(alternative) != name {
					continue
				}
				for primary := range attributes(described, unix.IFLA_IFNAME) {
					return unix.ByteSliceToString(primary)
				}
			}
		}
	}
	return name
}

// attributes yields the values of the netlink attributes of one kind.
func attributes(data []byte, kind uint16) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := data; len(rest) >= unix.SizeofRtAttr; {
			size := int(binary.NativeEndian.Uint16(rest))
			if size < unix.SizeofRtAttr || size > len(rest) {
				return
			}
			if binary.NativeEndian.Uint16(rest[2:])&^unix.NLA_F_NESTED == kind && !yield(rest[unix.SizeofRtAttr:size]) {
				return
			}
			rest = rest[min((size+unix.RTA_ALIGNTO-1)&^(unix.RTA_ALIGNTO-1), len(rest)):]
		}
	}
}
