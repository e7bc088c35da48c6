// Package capture turns capture files, pipes and live interfaces into packets,
// and packets into datagrams and ordered TCP bytes. It knows no game.
//
// A [Source] yields packets in batches, [Each] reads and decodes them ahead of
// the caller, and a [Stream] puts one direction of a TCP connection in order.
//
// # Use of gopacket
//
// Its Ethernet, Dot1Q, IPv4, UDP, TCP and VXLAN layers are reused through
// DecodeFromBytes, where they allocate nothing. The IPv4 length is checked apart,
// since the library wraps it above 64 KiB. Plain IPv4 on Ethernet, which nearly all
// packets are, is read directly, and a test holds that to the layers' result.
//
// These parts of v1.1.19 are not used:
//
//   - pcapgo's readers keep link types in 8 bits, misread some time resolutions,
//     allocate what a corrupt length asks for, and can take a cut file for a whole one.
//     Its writers cannot write comments, or link types above 255.
//   - NewPacket and PacketSource allocate for each packet, choose decoders by port and
//     hide read errors.
//   - IPv6 refuses length 0, and mishandles hop-by-hop headers and atomic fragments.
//   - LinuxSLL, GRE, Geneve and RadioTap panic on bad input.
//   - ip4defrag is IPv4 only, and loses a datagram whose last fragment is under 8 bytes.
//   - tcpassembly cannot give up on one connection's hole, and reassembly is off by one
//     at sequence wrap.
package capture
