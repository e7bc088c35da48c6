package capture

import "strconv"

// LinkType is a LINKTYPE_ number. gopacket's own type has only 8 bits, which
// turns 276 into 20 and 257 into Ethernet.
type LinkType uint16

// The link types that a writer is likely to need.
const (
	LinkEthernet LinkType = 1
	LinkRawIP    LinkType = 101
	LinkSLL      LinkType = 113
	LinkSLL2     LinkType = 276
)

const (
	linkNull         LinkType = 0
	linkPPP          LinkType = 9
	linkRawBSD       LinkType = 12
	linkRawOpenBSD   LinkType = 14
	linkPPPHDLC      LinkType = 50
	linkPPPoE        LinkType = 51
	linkWiFi         LinkType = 105
	linkLoop         LinkType = 108
	linkRadiotap     LinkType = 127
	linkPKTAPDarwin  LinkType = 149
	linkPPPDirection LinkType = 204
	linkIPv4         LinkType = 228
	linkIPv6         LinkType = 229
	linkNFLOG        LinkType = 239
	linkPKTAP        LinkType = 258
)

// unsupportedLinkNames covers what people capture by mistake or on old gear.
var unsupportedLinkNames = map[LinkType]string{
	6: "Token Ring", 8: "SLIP", 10: "FDDI", 104: "Cisco HDLC", 107: "Frame Relay",
	117: "pflog", 119: "Prism 802.11", 163: "AVS 802.11", 187: "Bluetooth HCI",
	189: "Linux USB", 192: "PPI", 195: "IEEE 802.15.4", 197: "ERF", 201: "Bluetooth HCI",
	220: "Linux USB", 227: "SocketCAN", 231: "D-Bus", 249: "USBPcap",
	251: "Bluetooth LE", 252: "Wireshark upper PDU", 253: "Netlink", 257: "PROFIBUS",
	290: "Windows ETW",
}

// String gives the number, and the name of a well-known unsupported type.
func (l LinkType) String() string {
	number := strconv.Itoa(int(l))
	if name, ok := unsupportedLinkNames[l]; ok {
		return number + " (" + name + ")"
	}
	return number
}
