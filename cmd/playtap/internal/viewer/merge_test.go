package viewer

import (
	"context"
	"testing"

	"playtap/capture"
	"playtap/cmd/playtap/internal/input"
)

func viewMerged(t *testing.T, players []string, test func(*driver)) {
	var files input.Files
	for _, player := range players {
		files = append(files, "../../../../pcaps/matches/downlink3/"+player+".pcap.gz")
	}
	err := files.Merge(t.Context(), func(_ context.Context, from input.Capture) error {
		opened, err := from.Open()
		if err != nil {
			return err
		}
		defer opened.Close()
		options := optionsFor(nil)
		options.File = nil
		options.Each = func(ctx context.Context, visit func(*capture.Batch) error) error {
			return capture.Each(ctx, opened, visit)
		}
		test(loaded(t, options))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOverviewListsMergedCaptures(t *testing.T) {
	viewMerged(t, []string{"gus", "hana", "gus"}, func(d *driver) {
		d.resize(100, 40).shows(`gus.pcap.gz +Gus +reference`, `hana.pcap.gz +Hana +-69\.6`, `left out, because it is the`, `equal both ways`)
		d.resize(80, 24).shows(`Captures`, `Findings`, `Sessions`)
		d.resize(80, 14).shows(`Findings`).lacks(`Captures`)
	})
}

func TestMergedMessagesSayWhereTheyWereSeen(t *testing.T) {
	viewMerged(t, []string{"gus", "hana"}, func(d *driver) {
		d.resize(120, 40).filter(`message == JOIN_REQ && merge.seen == "hana"`).shows(`Seen by hana and gus`)
		d.click("Seen by").keys("Enter").shows(`hana: 0\.19\d+ s, at the sender`, `gus: ~0\.23\d+ s, at the receiver`)
		d.filter("merge.lost").shows(`PEER_INPUT +\[lost\]`, `Lost on the way to hana; seen by gus`)
		d.keys("4").shows(`Gus +11\.8% `, `Ivo +~0% .* ~\d+\.\d%`, `Loss is exact where`)
	})
}
