package viewer

import (
	"bytes"
	"encoding/binary"
	"testing"
	"time"

	"playtap/capture"
)

const matches = "../../../../pcaps/matches/"

func TestTimelineShowsSlowPlayAndItsRoundTrips(t *testing.T) {
	d := view(t, matches+"laggy3/nell.pcap.gz").keys("3")
	d.shows(` pace +┊?▃{40}`, `waited for +═+Otto═+`, `Nell .*\n +round trip +▁+ `, `Otto .*\n +round trip +▇+ `, `round trip to 3\d\d ms`)
	d.click("Otto═").keys("j j j k").shows(`round trip 3\d\d ms · awaited \d\d% · loss 0% · pace 1\d/s`)
	d.keys("m").shows(`awaited to 100%`, `Otto .*\n +awaited +[▂-▇]{40}`).keys("m m m").shows(`▄ traffic`).keys("m").shows(`▄ round trip`)
}

// Gus awaits Hana, who is cut off and so awaits the others.
func TestMergedTimelineShowsWhatEachMachineSaw(t *testing.T) {
	viewMerged(t, []string{"gus", "hana", "ivo"}, func(d *driver) {
		d.keys("3").shows(`pace at Gus .*\n +waited for .*Hana`, `pace at Hana .*\n +waited for .*(Gus|Ivo|2 players)`, `pace at Ivo`, `At Gus: `)
		d.keys("v").shows(`At Hana: `)
		d.resize(80, 18).shows(`pace at Hana`).lacks(`pace at Gus`).keys("v").shows(`pace at Ivo`)
	})
}

func TestALongLobbyDoesNotSqueezeThePlay(t *testing.T) {
	const lastOfLobby = 45
	options := optionsFor(delayed(t, contents(t, stall3), lastOfLobby, 5*time.Minute))
	d := loaded(t, options).keys("3").shows(`~waiting~`, `0 adds 5 min`, ` 304 s`)
	d.keys("0").shows(` 100 s`).lacks(`waiting~|0 adds`).keys("0").shows(`~waiting~`)
	d.keys("-").shows(` 100 s`).keys("0 2 g j j t").shows(`at 0.0\d\d s`)
}

// delayed moves the packets of a classic pcap that follow one, by whole seconds.
func delayed(t *testing.T, data []byte, after int64, by time.Duration) []byte {
	const recordHeader = 16 // it starts with the seconds
	moved := bytes.Clone(data)
	err := optionsFor(data).Each(t.Context(), func(batch *capture.Batch) error {
		for _, p := range batch.Packets {
			if seconds := moved[p.Offset-recordHeader:]; p.Number > after {
				binary.LittleEndian.PutUint32(seconds, binary.LittleEndian.Uint32(seconds)+uint32(by/time.Second))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return moved
}
