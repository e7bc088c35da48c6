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
	linkCiscoHDLC    LinkType = 104
	linkWiFi         LinkType = 105
	linkLoop         LinkType = 108
	linkEnc          LinkType = 109
	linkPFLog        LinkType = 117
	linkPrism        LinkType = 119
	linkRadiotap     LinkType = 127
	linkPKTAPDarwin  LinkType = 149
	linkAVS          LinkType = 163
	linkPPI          LinkType = 192
	linkPPPDirection LinkType = 204
	linkIPv4         LinkType = 228
	linkIPv6         LinkType = 229
	linkNFLOG        LinkType = 239
	linkPKTAP        LinkType = 258
)

const firstPrivateLink, lastPrivateLink LinkType = 147, 162

// unsupportedLinkNames covers what people capture by mistake or on old gear.
var unsupportedLinkNames = map[LinkType]string{
	2:   "Experimental Ethernet",
	3:   "AX.25",
	6:   "Token Ring",
	7:   "ARCNET",
	8:   "SLIP",
	10:  "FDDI",
	100: "ATM LLC",
	106: "Classical IP over ATM",
	107: "Frame Relay",
	114: "LocalTalk",
	122: "Fibre Channel IP",
	123: "SunATM",
	129: "Linux ARCNET",
	138: "FireWire IP",
	140: "MTP2",
	141: "MTP3",
	143: "DOCSIS",
	144: "IrDA",
	177: "LAPD",
	178: "Juniper Ethernet",
	182: "Multilink Frame Relay",
	186: "FreeBSD USB",
	187: "Bluetooth HCI",
	189: "Linux USB",
	195: "IEEE 802.15.4",
	197: "ERF",
	201: "Bluetooth HCI",
	203: "LAPD",
	209: "I2C",
	215: "IEEE 802.15.4",
	220: "Linux USB",
	224: "Fibre Channel",
	226: "Solaris ipnet",
	227: "SocketCAN",
	230: "IEEE 802.15.4",
	231: "D-Bus",
	240: "netANALYZER",
	242: "IP over InfiniBand",
	243: "MPEG-2 TS",
	245: "NFC",
	247: "InfiniBand",
	248: "SCTP",
	249: "USBPcap",
	251: "Bluetooth LE",
	252: "Wireshark upper PDU",
	253: "Netlink",
	254: "Bluetooth monitor",
	255: "Bluetooth BR/EDR",
	256: "Bluetooth LE",
	257: "PROFIBUS",
	266: "macOS USB",
	270: "LoRaTap",
	271: "vsock",
	272: "Nordic BLE",
	274: "Ethernet mPackets",
	283: "IEEE 802.15.4 TAP",
	288: "USB 2.0",
	290: "Windows ETW",
}

// String gives the number, and the name of a well-known unsupported type.
func (l LinkType) String() string {
	number := strconv.Itoa(int(l))
	if name, ok := unsupportedLinkNames[l]; ok {
		return number + " (" + name + ")"
	}
	if l >= firstPrivateLink && l <= lastPrivateLink {
		return number + " (private use)"
	}
	return number
}
