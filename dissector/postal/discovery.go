package postal

import (
	"encoding/binary"
	"errors"

	"playtap/dissector/field"
	"playtap/dissector/internal/layer"
)

const (
	discoveryMagic = 0x06166389
	browseSize     = 4
	replySize      = 40
)

var errNotDiscovery = errors.New("postal: not a discovery datagram")

// Discovery is a BROWSE, or a host's BROWSE_REPLY.
type Discovery struct {
	Reply     bool
	HostToken uint32 // a clock reading taken when the host started
	HostName  string

	decoded
}

// Decode reads a datagram.
func (d *Discovery) Decode(data []byte) error {
	if len(data) != browseSize && len(data) != replySize || be.Uint32(data) != discoveryMagic {
		return errNotDiscovery
	}
	*d = Discovery{Reply: len(data) == replySize, decoded: layer.Split(data, len(data))}
	if d.Reply {
		d.HostToken = binary.LittleEndian.Uint32(data[4:])
		d.HostName = string(field.AppendLatin1(nil, data[8:]))
	}
	return nil
}

// Append encodes the datagram.
func (d *Discovery) Append(out []byte) []byte {
	out = be.AppendUint32(out, discoveryMagic)
	if !d.Reply {
		return out
	}
	return appendText(binary.LittleEndian.AppendUint32(out, d.HostToken), d.HostName, MaxName+1)
}

var (
	magicField        = field.Spec{Name: "magic", Size: 4, Kind: field.Hex, Role: field.Quiet}
	browseLayout      = field.Layout{Prefix: prefix, Name: "BROWSE", Fields: []field.Spec{magicField}}
	browseReplyLayout = field.Layout{Prefix: prefix, Name: "BROWSE_REPLY", Fields: []field.Spec{
		magicField,
		{Name: "host_token", Size: 4, Role: field.Volatile | field.ReversedOrder | field.Quiet},
		{Name: "host_name", Size: MaxName + 1, Kind: field.Latin1, Role: field.Personal},
	}}
)

// Layout describes the datagram's fields.
func (d *Discovery) Layout() *field.Layout {
	if d.Reply {
		return &browseReplyLayout
	}
	return &browseLayout
}
