package merge

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"playtap/capture"
)

func lossyWorld(seed uint64, machines int) *world {
	w := newWorld(seed, machines, 12*time.Second)
	w.loss = 0.05
	return w
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	writer.Write(data)
	writer.Close()
	return packed.Bytes()
}

// stepped moves the second half of a capture in time.
func stepped(m machine, by time.Duration) File {
	m.packets = slices.Clone(m.packets)
	for i := len(m.packets) / 2; i < len(m.packets); i++ {
		m.packets[i].at += by
	}
	return inMemory("odd", m.pcapng())
}

func TestLeftOut(t *testing.T) {
	w := lossyWorld(1, 3).play()
	files, last := w.files(), *w.machines[2]
	shorter := last
	shorter.packets, shorter.ahead = last.packets[100:], 0
	odd := func(data []byte) File { return inMemory("odd", data) }
	for name, c := range map[string]struct {
		files []File
		want  string
	}{
		"the same inputs and addresses": {[]File{files[0], files[1], odd(lossyWorld(2, 3).play().machines[2].pcapng())}, "it shares no traffic with the merged files"},
		"first, yet not in the group":   {[]File{odd(lossyWorld(2, 3).play().machines[2].pcapng()), files[0], files[1]}, "it shares no traffic with the merged files"},
		"nothing connects":              {[]File{files[0], odd(lossyWorld(2, 3).play().machines[2].pcapng())}, "it shares no traffic with file0"},
		"compressed":                    {[]File{files[0], files[2], odd(gzipped(last.pcapng()))}, "it is the same capture as file2"},
		"a part, on another clock":      {[]File{files[0], odd(shorter.pcapng()), files[2]}, "it was captured at the same place as file2"},
		"no capture":                    {[]File{odd([]byte("Dear all, this is a letter")), files[0]}, "it cannot be read: "},
		"empty":                         {[]File{odd(new(machine).pcapng()), files[0]}, "it holds no packets"},
		"a step back":                   {[]File{files[0], stepped(last, -time.Minute)}, "its clock jumps back by"},
		"a small step back":             {[]File{files[0], stepped(last, -400*time.Millisecond), files[1]}, "its clock and that of file0 jump apart"},
		"a step forward":                {[]File{stepped(last, time.Hour), files[0], files[1]}, "its clock and that of file0 jump apart"},
		"a small step forward":          {[]File{files[0], stepped(last, 300*time.Millisecond)}, "its clock and that of file0 jump apart"},
	} {
		t.Run(name, func(t *testing.T) {
			vantages, packets, _ := readAll(t, c.files...)
			for i, v := range vantages {
				read := slices.ContainsFunc(packets, func(p seen) bool { return p.file == i })
				if v.File == "odd" && (read || !strings.HasPrefix(v.LeftOut, c.want)) || v.File != "odd" && (!read || v.LeftOut != "") {
					t.Errorf("%+v, read: %v", v, read)
				}
			}
		})
	}
}

func TestMatchesWithoutIDsAreToldApart(t *testing.T) {
	one, other := lossyWorld(1, 2), lossyWorld(2, 2)
	one.ids, other.ids = false, false
	if vantages, _, _ := readAll(t, one.play().files()[0], other.play().files()[1]); vantages[1].LeftOut == "" {
		t.Error("two matches are merged")
	}
}

func TestRecordedMatchesShareNothing(t *testing.T) {
	type sampled struct {
		folder string
		*Sample
	}
	var samples []sampled
	for _, m := range recordedMatches(t) {
		for _, file := range m.Files {
			source, done, err := Path(m.folder + "/" + file.File).Open()
			if err != nil {
				t.Fatal(err)
			}
			next := sampled{m.folder, new(Sample)}
			if err := capture.Each(t.Context(), source, func(b *capture.Batch) error { next.Add(b); return nil }); err != nil {
				t.Fatal(err)
			}
			done()
			for _, earlier := range samples {
				if got := Share(earlier.Sample, next.Sample); got != (earlier.folder == m.folder) {
					t.Errorf("%s and %s/%s: %v", earlier.folder, m.folder, file.File, got)
				}
			}
			if Share(next.Sample, next.Sample) || Share(next.Sample, new(Sample)) {
				t.Errorf("%s is a view of itself, or of nothing", file.File)
			}
			samples = append(samples, next)
		}
	}
}

func TestErrors(t *testing.T) {
	good, bad := lossyWorld(1, 2).play().files()[0], inMemory("bad", []byte("Dear all, this is a letter"))
	if _, err := Survey(t.Context(), []File{good, Path(t.TempDir() + "/missing")}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	for name, files := range map[string][]File{"none": nil, "unreadable": {bad, bad}, "too many": slices.Repeat([]File{good}, capture.MaxVantages+1)} {
		if _, err := Survey(t.Context(), files); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

// lostAt lists when the datagrams to one file were lost, in true time.
func lostAt(w *world, packets []seen, file int) (times []time.Duration) {
	for _, p := range packets {
		if p.Lost && p.LostAt == file {
			times = append(times, time.Duration(p.time-w.machines[0].clock(0)))
		}
	}
	return times
}

func TestDamagedFileIsMergedAsFarAsItGoes(t *testing.T) {
	w := newWorld(1, 2, 12*time.Second).play()
	whole := w.machines[1].pcapng()
	vantages, packets, damage := readAll(t, w.files()[0], inMemory("cut", whole[:len(whole)/2|1]))
	if vantages[1].LeftOut != "" || len(damage) != 1 || damage[0].File != "cut" || lostAt(w, packets, 1) != nil || vantages[1].Until > vantages[0].Until-int64(5*time.Second) {
		t.Errorf("%+v, %+v, lost at %v", vantages, damage, lostAt(w, packets, 1))
	}
}

// A capture that misses a second's packets loses none of them in the network,
// whether it says so or not.
func TestMissedPacketsAreNotLost(t *testing.T) {
	const from, to = 5 * time.Second, 6 * time.Second
	for _, reported := range []bool{false, true} {
		w := lossyWorld(3, 2).play()
		m := w.machines[1]
		m.packets = slices.DeleteFunc(m.packets, func(p captured) bool {
			arrives := p.frame[26+2] == 0
			return from < p.at && p.at < to && (arrives || !reported)
		})
		if reported {
			m.packets[slices.IndexFunc(m.packets, func(p captured) bool { return p.at >= to-tick })].dropped = 30
		}
		_, packets, _ := readAll(t, w.files()...)
		times := lostAt(w, packets, 1)
		if len(times) < 5 || slices.ContainsFunc(times, func(at time.Duration) bool { return from < at && at < to }) {
			t.Errorf("reported %v: lost at %v", reported, times)
		}
	}
}

func TestSlicedCapture(t *testing.T) {
	w := lossyWorld(4, 3).play()
	slice := func(snapLength int) {
		for i, p := range w.machines[1].packets {
			w.machines[1].packets[i].frame = p.frame[:min(len(p.frame), snapLength)]
		}
	}
	slice(60)
	checkWorld(t, w)
	slice(54)
	if _, packets, _ := readAll(t, w.files()...); lostAt(w, packets, 1) != nil {
		t.Errorf("with too little left to match, %d are lost", len(lostAt(w, packets, 1)))
	}
}

// Both ends also talk to others, far more than the samples hold.
func TestSmallMatchAmongForeignTraffic(t *testing.T) {
	w := lossyWorld(5, 2)
	w.machines[1].own, w.machines[1].randomPorts = netip.MustParseAddr("192.168.1.2"), true
	w.play()
	for i, m := range w.machines {
		for n := range 3 * sampleSize {
			peer := n % 7
			if n%2 == 0 {
				peer = n // a flow of its own
			}
			flow := capture.Flow{Src: w.endpoint(netip.AddrFrom4([4]byte{198, 18, byte(peer >> 8), byte(peer)}), foreignPort), Dst: w.endpoint(m.own, 50000)}
			m.record(w.between(time.Second, w.length), capture.Segment{Kind: capture.UDP, Flow: flow, ID: uint16(n), Payload: fmt.Append(nil, "noise ", i, n)})
		}
		m.sort()
	}
	checkWorld(t, w)
}

// The samples may hold nothing of a short connection.
func TestTranslationThatTheSurveyMissed(t *testing.T) {
	w := lossyWorld(6, 2)
	w.machines[1].own, w.machines[1].randomPorts = netip.MustParseAddr("192.168.1.2"), true
	plan, err := Survey(t.Context(), w.play().files())
	if err != nil {
		t.Fatal(err)
	}
	clear(plan.places.homes)
	source, err := plan.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	flows := map[capture.Flow]bool{}
	err = capture.Each(t.Context(), source, func(b *capture.Batch) error {
		for _, s := range b.Segments {
			flows[s.Flow] = true
		}
		return nil
	})
	for flow := range flows {
		if err != nil || len(flows) != 4 || !flows[flow.Reverse()] {
			t.Fatal(err, flows)
		}
	}
}

// A router's capture is nearer to the peer than its player's, but is not the peer's.
func TestRouterIsNotThePeer(t *testing.T) {
	w := lossyWorld(7, 2).play()
	player := w.machines[1]
	router := *player
	router.packets = slices.Clone(player.packets)
	for i, p := range router.packets {
		if leaves := p.frame[26+2] == 1; leaves {
			router.packets[i].at += 200 * time.Microsecond
		} else {
			router.packets[i].at -= 200 * time.Microsecond
		}
	}
	router.sort()
	_, packets, _ := readAll(t, inMemory("router", router.pcapng()), inMemory("player", player.pcapng()))
	for _, p := range packets {
		if (p.Sightings[0].End == capture.Between) != (p.file == 0) || !p.Repeat && len(p.Sightings) != 2 {
			t.Fatalf("%+v", p)
		}
	}
}

func TestLongDriftIsFollowed(t *testing.T) {
	w := newWorld(8, 2, 15*time.Minute)
	w.loss, w.machines[1].drift = 0.01, 80e-6
	vantages, packets, _ := readAll(t, w.play().files()...)
	if drift := vantages[1].Drift; drift < 79.5e-6 || drift > 80.5e-6 {
		t.Errorf("a drift of %g", drift)
	}
	for _, p := range packets {
		if arrival, is := p.At(capture.Receiver); is && (arrival.After < 19*time.Millisecond || arrival.After > 23*time.Millisecond) {
			t.Fatalf("%+v", p)
		}
	}
}

// A full queue delays one direction, and is neither drift, a step nor loss.
func TestQueueLeavesClocksAlone(t *testing.T) {
	for _, begins := range []time.Duration{2 * time.Second, time.Minute} {
		for _, depth := range []time.Duration{30 * time.Millisecond, 400 * time.Millisecond, 4 * time.Second} {
			w := newWorld(10, 2, 2*time.Minute)
			w.queue = func(from int, at time.Duration) time.Duration {
				return time.Duration(from) * max(0, min(at-begins, depth))
			}
			t.Run(fmt.Sprint(begins, depth), func(t *testing.T) { checkWorld(t, w.play()) })
		}
	}
}

func TestBatchesStayValidAndCloseEndsTheReading(t *testing.T) {
	files := newWorld(9, 4, time.Minute).play().files()
	var open sync.WaitGroup
	for i, file := range files {
		files[i].Open = func() (capture.Source, func(), error) {
			open.Add(1)
			source, _, err := file.Open()
			return source, open.Done, err
		}
	}
	plan, err := Survey(t.Context(), files)
	if err != nil {
		t.Fatal(err)
	}
	source, err := plan.Open()
	if err != nil {
		t.Fatal(err)
	}
	var kept, reused capture.Batch
	contents := func() (text string) {
		for _, p := range kept.Packets {
			text += fmt.Sprint(p.Data, p.Journey.Sightings)
		}
		return text
	}
	source.ReadBatch(&kept)
	before := contents()
	for range 20 {
		if err := source.ReadBatch(&reused); err != nil {
			t.Fatal(err)
		}
	}
	if before == "" || contents() != before {
		t.Error("a batch changed before it was reused")
	}
	source.Close()
	open.Wait()
	for err == nil {
		err = source.ReadBatch(&reused)
	}
	if err == io.EOF {
		t.Error("a closed merge seems complete")
	}
}

func FuzzMerge(f *testing.F) {
	w := newWorld(1, 2, 1300*time.Millisecond).play()
	f.Add(w.machines[0].pcapng(), w.machines[1].pcapng())
	f.Fuzz(func(t *testing.T, a, b []byte) {
		files := []File{inMemory("a", a), inMemory("b", b)}
		if _, err := Survey(t.Context(), files); err == nil {
			readAll(t, files...)
		}
	})
}
