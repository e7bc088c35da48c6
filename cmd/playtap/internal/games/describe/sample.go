package describe

// Role is the part that a message plays on a timeline.
type Role uint8

// The roles.
const (
	Traffic       Role = iota // it is only counted
	Probe                     // a keepalive
	Answer                    // to the Probe that its Request names
	InputRequest              // a player asks a peer for late input
	TransferStart             // asks the other end for a map
	TransferPiece
	Admission // gives its receiver an id, which another may have had
)

// Sample is what a timeline takes from a message. The zero value is plain traffic.
type Sample struct {
	Role Role
	// Frames counts the frames of input that it carries, starting at its Frame.
	Frames int
	// Bytes is how much of the map a TransferPiece carries.
	Bytes int
}
