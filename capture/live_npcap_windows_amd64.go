package capture

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Values from pcap.h.
const (
	pcapErrorSize      = 256
	pcapSystemClock    = 2 // PCAP_TSTAMP_HOST_HIPREC
	pcapUnknownNetmask = 0xffffffff
	pcapNoPermission   = -8
)

// wpcap holds the addresses of Npcap's functions. gopacket's binding is not used, since
// it loads the library when any program starts, and panics if a function is missing.
var wpcap struct {
	findAllDevs, freeAllDevs, create, activate, close, getErr          uintptr
	setSnapLen, setPromisc, setTimeout, setBufferSize, setTstampType   uintptr
	compile, setFilter, freeCode, dataLink, setNonBlock, nextEx, stats uintptr
}

var loadNpcap = sync.OnceValue(func() error {
	library, err := openWpcap()
	if err != nil {
		return fmt.Errorf("live capture needs Npcap, which comes with Wireshark; without it, take a capture with pktmon: %w", err)
	}
	for _, function := range []struct {
		name    string
		address *uintptr
	}{
		{"pcap_findalldevs", &wpcap.findAllDevs},
		{"pcap_freealldevs", &wpcap.freeAllDevs},
		{"pcap_create", &wpcap.create},
		{"pcap_activate", &wpcap.activate},
		{"pcap_close", &wpcap.close},
		{"pcap_geterr", &wpcap.getErr},
		{"pcap_set_snaplen", &wpcap.setSnapLen},
		{"pcap_set_promisc", &wpcap.setPromisc},
		{"pcap_set_timeout", &wpcap.setTimeout},
		{"pcap_set_buffer_size", &wpcap.setBufferSize},
		{"pcap_compile", &wpcap.compile},
		{"pcap_setfilter", &wpcap.setFilter},
		{"pcap_freecode", &wpcap.freeCode},
		{"pcap_datalink", &wpcap.dataLink},
		{"pcap_setnonblock", &wpcap.setNonBlock},
		{"pcap_next_ex", &wpcap.nextEx},
		{"pcap_stats", &wpcap.stats},
	} {
		if *function.address, err = windows.GetProcAddress(library, function.name); err != nil {
			return fmt.Errorf("wpcap.dll lacks %s; install a current Npcap, which comes with Wireshark", function.name)
		}
	}
	wpcap.setTstampType, _ = windows.GetProcAddress(library, "pcap_set_tstamp_type") // WinPcap has none
	return nil
})

// openWpcap looks only in the system's folders: a capture may lie beside anyone's DLL.
func openWpcap() (windows.Handle, error) {
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return 0, err
	}
	const search = windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | windows.LOAD_LIBRARY_SEARCH_SYSTEM32
	library, err := windows.LoadLibraryEx(filepath.Join(system, "Npcap", "wpcap.dll"), 0, search)
	if err != nil {
		return windows.LoadLibraryEx(filepath.Join(system, "wpcap.dll"), 0, search)
	}
	return library, nil
}

// call returns a function's int. Pointers among the arguments stay in place meanwhile.
//
//go:uintptrescapes
func call(function uintptr, arguments ...uintptr) int32 {
	result, _, _ := syscall.SyscallN(function, arguments...)
	return int32(result)
}

// pcapHandle is an open interface of Npcap.
type pcapHandle struct {
	pcap uintptr
	link LinkType
	// Npcap writes its results here, so that no read allocates.
	header     *pcapHeader
	data       *byte
	statistics struct {
		_, dropped uint32
		_          [4]uint32
	}
}

// pcapHeader is struct pcap_pkthdr.
type pcapHeader struct{ seconds, microseconds, captured, length uint32 }

func activate(options LiveOptions) (*pcapHandle, error) {
	name, err := windows.BytePtrFromString(options.Interface)
	if err != nil {
		return nil, err
	}
	var why [pcapErrorSize]byte
	pcap, _, _ := syscall.SyscallN(wpcap.create, uintptr(unsafe.Pointer(name)), uintptr(unsafe.Pointer(&why)))
	if pcap == 0 {
		return nil, errors.New(windows.ByteSliceToString(why[:]))
	}
	// These fail only on a handle that is active already.
	call(wpcap.setSnapLen, pcap, snapLength)
	call(wpcap.setTimeout, pcap, uintptr(handover.Milliseconds()))
	call(wpcap.setBufferSize, pcap, pcapBuffer)
	if options.Promiscuous {
		call(wpcap.setPromisc, pcap, 1)
	}
	if wpcap.setTstampType != 0 {
		call(wpcap.setTstampType, pcap, pcapSystemClock) // if it is refused, drift allows for that
	}
	h := &pcapHandle{pcap: pcap}
	if status := call(wpcap.activate, pcap); status < 0 { // above 0 are warnings
		defer h.close()
		if status == pcapNoPermission {
			return nil, syscall.EACCES
		}
		return nil, h.lastError()
	}
	// A blocking read need not end at its timeout while no packet comes.
	if call(wpcap.setNonBlock, pcap, 1, uintptr(unsafe.Pointer(&why))) < 0 {
		h.close()
		return nil, errors.New(windows.ByteSliceToString(why[:]))
	}
	h.link = LinkType(call(wpcap.dataLink, pcap))
	return h, nil
}

func (h *pcapHandle) lastError() error {
	text, _, _ := syscall.SyscallN(wpcap.getErr, h.pcap)
	return errors.New(windows.BytePtrToString(*(**byte)(unsafe.Pointer(&text)))) // the memory is Npcap's
}

func (h *pcapHandle) setFilter(expression string) error {
	text, err := windows.BytePtrFromString(expression)
	if err != nil {
		return err
	}
	const optimize = 1
	var program [2]uintptr // struct bpf_program
	if call(wpcap.compile, h.pcap, uintptr(unsafe.Pointer(&program)), uintptr(unsafe.Pointer(text)), optimize, pcapUnknownNetmask) < 0 {
		return h.lastError()
	}
	status := call(wpcap.setFilter, h.pcap, uintptr(unsafe.Pointer(&program)))
	call(wpcap.freeCode, uintptr(unsafe.Pointer(&program)))
	if status < 0 {
		return h.lastError()
	}
	return nil
}

// next returns a packet whose data lasts until the next call.
func (h *pcapHandle) next() (Packet, error) {
	// call would allocate its arguments.
	status, _, _ := syscall.SyscallN(wpcap.nextEx, h.pcap, uintptr(unsafe.Pointer(&h.header)), uintptr(unsafe.Pointer(&h.data)))
	if int32(status) == 0 {
		time.Sleep(handover)
		return Packet{}, errNoPacket
	} else if int32(status) < 0 {
		return Packet{}, h.lastError()
	}
	return Packet{
		Data:   unsafe.Slice(h.data, h.header.captured),
		Time:   int64(h.header.seconds)*1e9 + int64(h.header.microseconds)*1e3,
		Length: h.header.length,
		Link:   h.link,
	}, nil
}

func (h *pcapHandle) drops() (uint32, error) {
	if call(wpcap.stats, h.pcap, uintptr(unsafe.Pointer(&h.statistics))) < 0 {
		return 0, h.lastError()
	}
	return h.statistics.dropped, nil
}

func (h *pcapHandle) close() { call(wpcap.close, h.pcap) }
