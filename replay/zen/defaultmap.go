package zen

import "fmt"

// DefaultMap generates about 50 kB for a server that has no saved city. It starts
// as a saved city does, but the game cannot load it. Each row is numbered, so a
// misplaced piece shows.
func DefaultMap() []byte {
	const side = 128
	city := fmt.Appendf(nil, "OpenCity_playtap\nheights %d %d\n", side, side)
	for y := range side {
		city = fmt.Appendf(city, "%03d:", y)
		for x := range side {
			dx, dy := x-side/2, y-side/2
			city = fmt.Appendf(city, " %02d", max(0, 60-(dx*dx+dy*dy)/64)) // a round island
		}
		city = append(city, '\n')
	}
	return city
}
