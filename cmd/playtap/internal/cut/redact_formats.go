package cut

import (
	"math"

	"playtap/cmd/playtap/internal/games"
	"playtap/dissector"
	"playtap/dissector/field"
)

// format is how to read a message.
type format struct {
	game      games.Game
	layout    *field.Layout
	anonymous bool
	id        formatID
}

// formatID is small, since one is held for every packet. The games have fewer layouts
// in use; any beyond it would have id 0, and be blanked.
type formatID uint8

// formats numbers the layouts as they turn up. The zero value is ready to use.
type formats struct {
	byLayout map[*field.Layout]*format
	numbered []*format
	latest   *format
}

func (all *formats) of(m *dissector.Message) *format {
	if all.latest == nil || all.latest.layout != m.Layout {
		if all.latest = all.byLayout[m.Layout]; all.latest == nil {
			all.latest = all.add(games.Of(m.Protocol), m.Layout)
		}
	}
	return all.latest
}

func (all *formats) add(game games.Game, layout *field.Layout) *format {
	f := &format{game: game, layout: layout, anonymous: game.Class(layout).Is(games.Anonymous)}
	if len(all.numbered) < math.MaxUint8 {
		all.numbered = append(all.numbered, f)
		f.id = formatID(len(all.numbered))
	}
	if all.byLayout == nil {
		all.byLayout = map[*field.Layout]*format{}
	}
	all.byLayout[layout] = f
	return f
}

func (all *formats) byID(id formatID) *format {
	if id == 0 {
		return nil
	}
	return all.numbered[id-1]
}
