//go:build !pcap

package capture

import (
	"net/netip"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// taggedTypes are the EtherTypes, other than IP's, that may lead to IP.
var taggedTypes = []uint32{
	etherVLAN, etherQinQ, etherOldQinQ, etherPPPoE, etherMPLS, etherMPLSMulticast, etherJumboLLC,
	etherMACsec, etherPBB, etherCiscoMeta, etherVNTag, etherETag, etherNSH,
}

// network is the kernel's base for offsets from the IP header, which makes one
// program fit every link type.
const network = 1<<32 - 0x100000

// filterProgram is a classic BPF program whose jumps go to labels. Conditional
// jumps reach only 255 instructions, so each skips over a long one.
type filterProgram struct {
	instructions []bpf.Instruction
	jumps        map[int]label
	places       map[label]int
	labels       label
}

type label int

func (p *filterProgram) newLabel() label { p.labels++; return p.labels }
func (p *filterProgram) place(l label)   { p.places[l] = len(p.instructions) }

func (p *filterProgram) add(instructions ...bpf.Instruction) {
	p.instructions = append(p.instructions, instructions...)
}

func (p *filterProgram) jump(to label) {
	p.jumps[len(p.instructions)] = to
	p.add(bpf.Jump{})
}

func (p *filterProgram) jumpIf(test bpf.JumpTest, value uint32, to label) {
	p.add(bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1})
	p.jump(to)
}

func (p *filterProgram) jumpIfAny(to label, values ...uint32) {
	for _, value := range values {
		p.jumpIf(bpf.JumpEqual, value, to)
	}
}

// kernelFilter drops the second copy of each loopback packet, and whatever plainly
// falls outside the narrowing. Fragments and tunnels are judged after decoding.
func kernelFilter(n *Narrowing) ([]unix.SockFilter, error) {
	p := &filterProgram{jumps: map[int]label{}, places: map[label]int{}}
	accept, reject, once := p.newLabel(), p.newLabel(), p.newLabel()
	p.add(bpf.LoadExtension{Num: bpf.ExtLinkLayerType})
	p.jumpIf(bpf.JumpNotEqual, unix.ARPHRD_LOOPBACK, once)
	p.add(bpf.LoadExtension{Num: bpf.ExtType})
	p.jumpIf(bpf.JumpEqual, unix.PACKET_OUTGOING, reject)
	if p.place(once); !n.empty() {
		p.narrow(n, accept, reject)
	}
	p.place(accept)
	p.add(bpf.RetConstant{Val: snapLength})
	p.place(reject)
	p.add(bpf.RetConstant{})

	for at, to := range p.jumps {
		p.instructions[at] = bpf.Jump{Skip: uint32(p.places[to] - at - 1)}
	}
	raw, err := bpf.Assemble(p.instructions)
	program := make([]unix.SockFilter, len(raw))
	for i, instruction := range raw {
		program[i] = unix.SockFilter{Code: instruction.Op, Jt: instruction.Jt, Jf: instruction.Jf, K: instruction.K}
	}
	return program, err
}

func (p *filterProgram) narrow(n *Narrowing, accept, reject label) {
	four, six := p.newLabel(), p.newLabel()
	p.add(bpf.LoadExtension{Num: bpf.ExtProto})
	p.jumpIfAny(four, etherIPv4)
	p.jumpIfAny(six, etherIPv6)
	p.jumpIfAny(accept, taggedTypes...)
	p.jumpIfAny(accept, unix.ETH_P_802_2)
	p.jump(reject)

	p.place(four)
	p.add(bpf.LoadAbsolute{Off: network + 6, Size: 2})
	p.jumpIf(bpf.JumpBitsSet, 0x3fff, accept)
	p.add(bpf.LoadMemShift{Off: network}, bpf.LoadAbsolute{Off: network + 9, Size: 1})
	p.transport(n, true, accept, reject)

	p.place(six)
	p.add(bpf.LoadConstant{Dst: bpf.RegX, Val: 40}, bpf.LoadAbsolute{Off: network + 6, Size: 1})
	p.jumpIfAny(accept, ipHopByHop, ipRouting, ipFragment, ipDestination)
	p.transport(n, false, accept, reject)
}

// transport expects the protocol in A and the IP header's length in X.
func (p *filterProgram) transport(n *Narrowing, v4 bool, accept, reject label) {
	plain, hostFits := p.newLabel(), p.newLabel()
	p.jumpIfAny(accept, ipGRE, ipIPv4, ipIPv6, ipAuth, ipEtherIP, ipL2TP, ipMPLS, ipEthernet)
	p.jumpIfAny(accept, ipICMP, ipICMPv6) // an error is judged by the packet that it quotes
	p.jumpIfAny(plain, ipTCP)
	p.jumpIf(bpf.JumpNotEqual, ipUDP, reject)
	for _, offset := range []uint32{0, 2} {
		p.add(bpf.LoadIndirect{Off: network + offset, Size: 2})
		p.jumpIfAny(accept, tunnelPorts...)
	}
	p.place(plain)
	for _, host := range n.Hosts {
		if host = host.Unmap(); host.Is4() && v4 {
			p.host(host, hostFits, 12, 16)
		} else if host.Is6() && !v4 {
			p.host(host, hostFits, 8, 24)
		}
	}
	if len(n.Hosts) > 0 {
		p.jump(reject)
	}
	if p.place(hostFits); len(n.Ports) == 0 {
		p.jump(accept)
	}
	for _, offset := range []uint32{0, 2} {
		p.add(bpf.LoadIndirect{Off: network + offset, Size: 2})
		for _, r := range n.Ports {
			p.add(bpf.JumpIf{Cond: bpf.JumpLessThan, Val: uint32(r.First), SkipTrue: 2})
			p.jumpIf(bpf.JumpLessOrEqual, uint32(r.Last), accept)
		}
	}
	p.jump(reject)
}

func (p *filterProgram) host(address netip.Addr, fits label, offsets ...uint32) {
	for _, offset := range offsets {
		differs := p.newLabel()
		for rest := address.AsSlice(); len(rest) > 0; rest, offset = rest[4:], offset+4 {
			p.add(bpf.LoadAbsolute{Off: network + offset, Size: 4})
			p.jumpIf(bpf.JumpNotEqual, be.Uint32(rest), differs)
		}
		p.jump(fits)
		p.place(differs)
	}
}
