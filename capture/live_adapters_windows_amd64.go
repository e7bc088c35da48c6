package capture

import (
	"fmt"
	"net/netip"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// pcapDevice is the start of struct pcap_if.
type pcapDevice struct {
	next              *pcapDevice
	name, description *byte
}

// adapter is what Windows knows of one of Npcap's devices.
type adapter struct {
	guid, friendlyName string
	loopback           bool
	addresses          []netip.Prefix
}

func (a adapter) is(device string) bool {
	return strings.EqualFold(device, `\Device\NPF_`+a.guid) || a.loopback && device == `\Device\NPF_Loopback`
}

// Interfaces lists the places to capture.
func Interfaces() ([]Interface, error) {
	if err := loadNpcap(); err != nil {
		return nil, err
	}
	var first *pcapDevice
	var why [pcapErrorSize]byte
	if call(wpcap.findAllDevs, uintptr(unsafe.Pointer(&first)), uintptr(unsafe.Pointer(&why))) < 0 {
		return nil, fmt.Errorf("cannot list Npcap's interfaces: %s", windows.ByteSliceToString(why[:]))
	}
	var all []Interface
	known := adapters()
	for device := first; device != nil; device = device.next {
		listed := Interface{Name: windows.BytePtrToString(device.name), Description: windows.BytePtrToString(device.description)}
		for _, a := range known {
			if a.is(listed.Name) {
				listed.Description, listed.Addresses = a.friendlyName, a.addresses
			}
		}
		all = append(all, listed)
	}
	call(wpcap.freeAllDevs, uintptr(unsafe.Pointer(first)))
	return all, nil
}

// primaryName is Npcap's name for the adapter with a friendly name, such as Wi-Fi. Any
// other name is returned as it is.
func primaryName(name string) string {
	all, _ := Interfaces() // opening it meets the same error
	for _, device := range all {
		if name != "" && strings.EqualFold(device.Description, name) {
			return device.Name
		}
	}
	return name
}

// adapters is empty if Windows does not tell, which leaves Npcap's own descriptions.
func adapters() (all []adapter) {
	var first *windows.IpAdapterAddresses
	size := uint32(unsafe.Sizeof(*first))
	err := error(windows.ERROR_BUFFER_OVERFLOW)
	for err == windows.ERROR_BUFFER_OVERFLOW { // each try corrects the size
		first = (*windows.IpAdapterAddresses)(unsafe.Pointer(&make([]byte, size)[0]))
		err = windows.GetAdaptersAddresses(windows.AF_UNSPEC, 0, 0, first, &size)
	}
	if err != nil {
		return nil
	}
	for entry := first; entry != nil; entry = entry.Next {
		a := adapter{
			guid:         windows.BytePtrToString(entry.AdapterName),
			friendlyName: windows.UTF16PtrToString(entry.FriendlyName),
			loopback:     entry.IfType == windows.IF_TYPE_SOFTWARE_LOOPBACK,
		}
		for address := entry.FirstUnicastAddress; address != nil; address = address.Next {
			if ip, ok := netip.AddrFromSlice(address.Address.IP()); ok {
				a.addresses = append(a.addresses, netip.PrefixFrom(ip.Unmap(), int(address.OnLinkPrefixLength)))
			}
		}
		all = append(all, a)
	}
	return all
}
