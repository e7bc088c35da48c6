//go:build !pcap

package capture

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The ring is 32 MiB. A block must hold the largest packet, and even a trickle uses
// one per handover, so their number sets how long the reader can be held up.
const (
	blockSize  = snapLength
	blockCount = 128
	cookedSize = 20
	tagSize    = 4
)

var native = binary.NativeEndian

// ring is a TPACKET_V3 socket. gopacket's needs cgo, or else loses bursts.
type ring struct {
	fd     int
	memory []byte
	next   int
	index  int  // of the interface; 0 for all
	cooked bool // packets start at the IP header, and get a Linux cooked one
	goneAt time.Time
	pause  time.Duration // before the next wait
}

func openTap(options LiveOptions) (_ tapper, err error) {
	if options.Filter != "" {
		return nil, errors.New("this build takes no filter expression; use --host and --port, or build with -tags pcap")
	}
	r, kind := &ring{cooked: true}, unix.SOCK_DGRAM
	if options.Interface != AnyInterface {
		device, err := net.InterfaceByName(options.Interface)
		if err != nil {
			return nil, unknownInterface(options.Interface)
		} else if device.Flags&net.FlagUp == 0 {
			return nil, downError(device.Name)
		}
		if r.index = device.Index; hasEthernetHeader(device.Name) {
			r.cooked, kind = false, unix.SOCK_RAW
		}
	}
	// With protocol 0 nothing arrives until the bind, when the filter is in place.
	if r.fd, err = unix.Socket(unix.AF_PACKET, kind|unix.SOCK_CLOEXEC, 0); errors.Is(err, os.ErrPermission) {
		return nil, privilegeError()
	} else if err != nil {
		return nil, fmt.Errorf("cannot open a packet socket: %w", err)
	}
	if err := r.setUp(options); err != nil {
		r.close()
		return nil, fmt.Errorf("cannot capture on %s: %w", options.Interface, err)
	}
	return r, nil
}

func hasEthernetHeader(name string) bool {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq(name)
	if err != nil || unix.IoctlIfreq(fd, unix.SIOCGIFHWADDR, request) != nil {
		return false
	}
	return request.Uint16() == unix.ARPHRD_ETHER || request.Uint16() == unix.ARPHRD_LOOPBACK
}

func (r *ring) setUp(options LiveOptions) error {
	program, err := kernelFilter(&options.Narrowing)
	if err != nil {
		return err
	}
	layout := unix.TpacketReq3{
		Block_size: blockSize, Block_nr: blockCount, Frame_size: blockSize, Frame_nr: blockCount,
		Retire_blk_tov: uint32(handover.Milliseconds()),
	}
	err = errors.Join(
		unix.SetsockoptSockFprog(r.fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}),
		unix.SetsockoptInt(r.fd, unix.SOL_PACKET, unix.PACKET_VERSION, unix.TPACKET_V3),
		unix.SetsockoptTpacketReq3(r.fd, unix.SOL_PACKET, unix.PACKET_RX_RING, &layout),
	)
	if err == nil && options.Promiscuous && r.index != 0 {
		err = unix.SetsockoptPacketMreq(r.fd, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &unix.PacketMreq{Ifindex: int32(r.index), Type: unix.PACKET_MR_PROMISC})
	}
	if err == nil {
		r.memory, err = unix.Mmap(r.fd, 0, blockSize*blockCount, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		return err
	}
	allProtocols := native.Uint16(be.AppendUint16(nil, unix.ETH_P_ALL))
	return unix.Bind(r.fd, &unix.SockaddrLinklayer{Protocol: allProtocols, Ifindex: r.index})
}

func (r *ring) block(ahead int) (data []byte, header *unix.TpacketHdrV1) {
	data = r.memory[(r.next+ahead)%blockCount*blockSize:][:blockSize]
	return data, (*unix.TpacketHdrV1)(unsafe.Pointer(&data[unsafe.Offsetof(unix.TpacketBlockDesc{}.Hdr)]))
}

func handedOver(header *unix.TpacketHdrV1) bool {
	return atomic.LoadUint32(&header.Block_status)&unix.TP_STATUS_USER != 0
}

func (r *ring) read(b *Batch) error {
	data, header := r.block(0)
	if !handedOver(header) {
		if err := r.wait(); err != nil {
			return err
		}
		gone := !handedOver(header) && r.gone()
		if ready := handedOver(header); !ready && gone {
			return ErrInterfaceGone
		} else if !ready {
			return nil
		}
	}
	// Copying frees the block at once, and lets the batch outlive the ring.
	b.buffer = append(b.buffer, data[:header.Blk_len]...)
	at, count := header.Offset_to_first_pkt, header.Num_pkts
	r.pause = pauseAfter(header)
	atomic.StoreUint32(&header.Block_status, unix.TP_STATUS_KERNEL)
	r.next = (r.next + 1) % blockCount

	b.Packets = slices.Grow(b.Packets, int(count))[:count]
	for i := range b.Packets {
		frame, p := (*unix.Tpacket3Hdr)(unsafe.Pointer(&b.buffer[at])), &b.Packets[i]
		start, end := at+uint32(frame.Mac), at+uint32(frame.Mac)+frame.Snaplen
		*p = Packet{Data: b.buffer[start:end:end], Time: int64(frame.Sec)*1e9 + int64(frame.Nsec), Length: frame.Len, Link: LinkEthernet}
		if r.cooked {
			origin := *(*unix.RawSockaddrLinklayer)(unsafe.Pointer(&b.buffer[at+unix.SizeofTpacket3Hdr]))
			p.Data, p.Length, p.Link = b.buffer[start-cookedSize:end:end], p.Length+cookedSize, LinkSLL2
			putCookedHeader(p.Data, &origin)
		}
		if frame.Status&unix.TP_STATUS_VLAN_VALID != 0 && !r.cooked {
			p.Data, p.Length = b.buffer[start-tagSize:end:end], p.Length+tagSize
			restoreTag(p.Data, frame)
		}
		at += frame.Next_offset
	}
	return nil
}

// restoreTag puts back the VLAN tag that the kernel has taken off a frame. data starts
// that much before the frame, in the room that the kernel leaves there.
func restoreTag(data []byte, frame *unix.Tpacket3Hdr) {
	const addresses = 12
	kind := uint16(etherVLAN)
	if frame.Status&unix.TP_STATUS_VLAN_TPID_VALID != 0 {
		kind = frame.Hv1.Vlan_tpid
	}
	copy(data, data[tagSize:][:addresses])
	be.PutUint16(data[addresses:], kind)
	be.PutUint16(data[addresses+2:], uint16(frame.Hv1.Vlan_tci))
}

// putCookedHeader keeps the interface and direction, which tell a bridged copy
// from a duplicate. The kernel leaves room for it before each packet.
func putCookedHeader(header []byte, origin *unix.RawSockaddrLinklayer) {
	native.PutUint16(header, origin.Protocol)
	be.PutUint16(header[2:], 0)
	be.PutUint32(header[4:], uint32(origin.Ifindex))
	be.PutUint16(header[8:], origin.Hatype)
	header[10], header[11] = origin.Pkttype, origin.Halen
	clear(header[12:cookedSize])
	copy(header[12:cookedSize], origin.Addr[:min(int(origin.Halen), len(origin.Addr))])
}

// pauseAfter lets heavy traffic gather, in at most an eighth of the ring. Analyzing
// blocks back to back finds the sessions still in the processor's cache.
func pauseAfter(block *unix.TpacketHdrV1) time.Duration {
	if block.Block_status&unix.TP_STATUS_BLK_TMO != 0 {
		return 0
	}
	filledIn := time.Duration(nanoseconds(block.Ts_last_pkt) - nanoseconds(block.Ts_first_pkt))
	return min(filledIn*blockCount/8, 2*handover)
}

// nanoseconds reads a block's time, whose second field is a union.
func nanoseconds(t unix.TpacketBDTS) int64 { return int64(t.Sec)*1e9 + int64(t.Usec) }

func (r *ring) wait() error {
	time.Sleep(r.pause)
	r.pause = 0
	watched := []unix.PollFd{{Fd: int32(r.fd), Events: unix.POLLIN}}
	if _, err := unix.Poll(watched, int(2*handover.Milliseconds())); err != nil && err != unix.EINTR {
		return fmt.Errorf("waiting for packets: %w", err)
	}
	if watched[0].Revents&unix.POLLERR != 0 {
		// Reading the error clears it. An interface that is only down may come back.
		_, _ = unix.GetsockoptInt(r.fd, unix.SOL_SOCKET, unix.SO_ERROR)
	}
	return nil
}

// gone reports whether the interface was removed long enough ago for its last
// packets to have been handed over. The socket forgets such an interface, but
// signals nothing if it was down already.
func (r *ring) gone() bool {
	if !r.goneAt.IsZero() {
		return time.Since(r.goneAt) > certainty
	}
	address, _ := unix.Getsockname(r.fd)
	if bound, ok := address.(*unix.SockaddrLinklayer); ok && bound.Ifindex != r.index {
		r.goneAt = time.Now()
	}
	return false
}

func (r *ring) dropped() (lost loss) {
	statistics, err := unix.GetsockoptTpacketStatsV3(r.fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
	if err != nil || statistics.Drops == 0 {
		return lost
	}
	lost.count = int64(statistics.Drops)
	for ahead := range blockCount {
		_, header := r.block(ahead)
		if !handedOver(header) {
			break
		}
		lost.before = nanoseconds(header.Ts_last_pkt) + 1
	}
	return lost
}

func (r *ring) close() {
	if r.memory != nil {
		_ = unix.Munmap(r.memory)
	}
	unix.Close(r.fd)
}
