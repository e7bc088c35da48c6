package engine

import "playtap/capture"

const (
	adviceTunnel = "capture on the tunnel's interface"
	adviceUnwrap = "capture on a player's or the server's own machine"
	adviceWiFi   = "capture on a player's own machine without monitor mode, or decrypt the file with airdecap-ng"

	portTailscale = 41641
)

// knownSort has advice if a game may be inside.
type knownSort struct{ name, advice string }

// wireGuard stands for what is recognised by its bytes. No datagram uses port 0.
var wireGuard = sort{kind: capture.UDP}

var knownSorts = map[sort]knownSort{
	wireGuard:                 {"WireGuard", adviceTunnel},
	{kind: capture.Encrypted}: {"encrypted 802.11", adviceWiFi},

	{kind: capture.UDP, number: 500}:           {"IPsec", adviceTunnel},
	{kind: capture.UDP, number: 1194}:          {"OpenVPN", adviceTunnel},
	{kind: capture.UDP, number: 4500}:          {"IPsec", adviceTunnel},
	{kind: capture.UDP, number: 9993}:          {"ZeroTier", adviceTunnel},
	{kind: capture.UDP, number: 17771}:         {"Hamachi", adviceTunnel},
	{kind: capture.UDP, number: portTailscale}: {"Tailscale", adviceTunnel},
	{kind: capture.UDP, number: 51820}:         {"WireGuard", adviceTunnel},

	{kind: capture.TCP, number: 1194}:  {"OpenVPN", adviceTunnel},
	{kind: capture.TCP, number: 1723}:  {"PPTP", adviceTunnel},
	{kind: capture.TCP, number: 12975}: {"Hamachi", adviceTunnel},
	{kind: capture.TCP, number: 32976}: {"Hamachi", adviceTunnel},

	{kind: capture.OtherIP, number: 50}: {"IPsec ESP", adviceTunnel},

	{kind: capture.NotIP, number: 0x880b}: {"encrypted or control PPP", adviceTunnel},

	{kind: capture.NotIP, number: 0x88e5}: {"encrypted MACsec", adviceUnwrap},
	{kind: capture.NotIP, number: 0x8847}: {"MPLS", adviceUnwrap},
	{kind: capture.NotIP, number: 0x8903}: {"FabricPath", adviceUnwrap},
	{kind: capture.NotIP, number: 0x22f3}: {"TRILL", adviceUnwrap},
	{kind: capture.NotIP, number: 0x4305}: {"B.A.T.M.A.N.", adviceUnwrap},

	{kind: capture.UDP, number: 1701}:  {"L2TP", adviceUnwrap},
	{kind: capture.UDP, number: 2152}:  {"GTP-U", adviceUnwrap},
	{kind: capture.UDP, number: 4341}:  {"LISP", adviceUnwrap},
	{kind: capture.UDP, number: 4789}:  {"VXLAN", adviceUnwrap},
	{kind: capture.UDP, number: 5247}:  {"CAPWAP", adviceUnwrap},
	{kind: capture.UDP, number: 6081}:  {"Geneve", adviceUnwrap},
	{kind: capture.UDP, number: 8472}:  {"VXLAN", adviceUnwrap},
	{kind: capture.UDP, number: 37008}: {"TZSP", adviceUnwrap},

	{kind: capture.UDP, number: 53}:   {"DNS", ""},
	{kind: capture.UDP, number: 67}:   {"DHCP", ""},
	{kind: capture.UDP, number: 123}:  {"NTP", ""},
	{kind: capture.UDP, number: 137}:  {"NetBIOS", ""},
	{kind: capture.UDP, number: 443}:  {"QUIC", ""},
	{kind: capture.UDP, number: 1900}: {"SSDP", ""},
	{kind: capture.UDP, number: 3478}: {"STUN", ""},
	{kind: capture.UDP, number: 5353}: {"mDNS", ""},

	{kind: capture.TCP, number: 22}:   {"SSH", ""},
	{kind: capture.TCP, number: 53}:   {"DNS", ""},
	{kind: capture.TCP, number: 80}:   {"HTTP", ""},
	{kind: capture.TCP, number: 443}:  {"HTTPS", ""},
	{kind: capture.TCP, number: 445}:  {"SMB", ""},
	{kind: capture.TCP, number: 3389}: {"RDP", ""},

	{kind: capture.OtherIP, number: 2}:   {"IGMP", ""},
	{kind: capture.OtherIP, number: 88}:  {"EIGRP", ""},
	{kind: capture.OtherIP, number: 89}:  {"OSPF", ""},
	{kind: capture.OtherIP, number: 103}: {"PIM", ""},
	{kind: capture.OtherIP, number: 112}: {"VRRP", ""},
	{kind: capture.OtherIP, number: 132}: {"SCTP", ""},

	{kind: capture.NotIP, number: 0x0806}: {"ARP", ""},
	{kind: capture.NotIP, number: 0x8809}: {"LACP", ""},
	{kind: capture.NotIP, number: 0x8863}: {"PPPoE discovery", ""},
	{kind: capture.NotIP, number: 0x888e}: {"EAPOL", ""},
	{kind: capture.NotIP, number: 0x88cc}: {"LLDP", ""},
	{kind: capture.NotIP, number: 0x88f7}: {"PTP", ""},
}

// hasName spares each packet two look-ups in knownSorts.
var hasName = func() (ports [1 << 16]bool) {
	for key := range knownSorts {
		if key.kind == capture.UDP || key.kind == capture.TCP {
			ports[key.number] = true
		}
	}
	return ports
}()
