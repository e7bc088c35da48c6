package capture

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestPlainPathAgreesWithTheGeneralOne(t *testing.T) {
	file, err := Open("../pcaps/postal/drop3.pcap")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rng, taken := rand.New(rand.NewPCG(1, 2)), 0
	for batch := new(Batch); file.ReadBatch(batch) == nil; {
		for _, packet := range batch.Packets {
			original := packet.Data
			for damage := range 40 {
				packet.Data = slices.Clone(original)
				if damage > 0 {
					packet.Data[12+rng.IntN(min(len(original)-12, 40))] = byte(rng.Uint32())
				}
				var fast, general Segment
				if !plain(packet.Data, &fast) {
					continue
				}
				taken++
				if new(Decoder).decode(&packet, &general); !reflect.DeepEqual(fast, general) {
					t.Fatalf("packet % x:\nplain   %+v\ngeneral %+v", packet.Data, fast, general)
				}
			}
		}
	}
	if taken < 1000 {
		t.Errorf("only %d packets took the plain path", taken)
	}
}
