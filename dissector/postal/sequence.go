package postal

// Seq is a frame number or a datagram id. Both wrap at 65536.
type Seq uint16

// seqWindow is how far apart two numbers may be for the game to order them.
const seqWindow = 90

// AtLeast is the game's own a >= b. Numbers 90 or more apart are neither at
// least nor below each other.
func (a Seq) AtLeast(b Seq) bool { return a-b < seqWindow }

// After is the game's own a > b.
func (a Seq) After(b Seq) bool { return a != b && a.AtLeast(b) }

// Unwrap returns the number nearest to near that wraps to a.
func (a Seq) Unwrap(near int64) int64 { return near + int64(int16(a-Seq(near))) }
