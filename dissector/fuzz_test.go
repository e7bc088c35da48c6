package dissector_test

import (
	"slices"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

// fuzzHeader is a record's pause, flags and size. Unlike a capture file, any
// bytes make valid records, so that every mutation reaches the analyzer.
const fuzzHeader = 4

func fuzzRecords(packets []capture.Packet) (input []byte) {
	for i, p := range packets {
		pause := 0
		for i > 0 && fuzzPause(byte(pause+1)) <= time.Duration(p.Time-packets[i-1].Time) {
			pause++
		}
		input = append(be.AppendUint16(append(input, byte(pause), 0), uint16(len(p.Data)-12)), p.Data[12:]...)
	}
	return input
}

// fuzzPause runs from nothing to a quarter of an hour.
func fuzzPause(code byte) time.Duration {
	return time.Duration(code) * time.Duration(code) * time.Duration(code) * 55 * time.Microsecond
}

func fuzzPackets(input []byte) []capture.Packet {
	const back, untimed, dropped, sliced, again = 1, 2, 4, 8, 16
	s := new(scene)
	for len(input) >= fuzzHeader {
		pause, flags, size := fuzzPause(input[0]), input[1], min(int(be.Uint16(input[2:])), len(input)-fuzzHeader)
		if flags&back != 0 {
			pause = -pause
		}
		s.now, s.untimed, s.dropped = s.now+pause, flags&untimed != 0, uint32(flags&dropped)
		s.frame(slices.Concat(make([]byte, 12), input[fuzzHeader:][:size]))
		last := &s.packets[len(s.packets)-1]
		if flags&sliced != 0 {
			last.Data = last.Data[:min(len(last.Data), 50+int(flags>>5)*12)]
		}
		if flags&again != 0 {
			s.packets = append(s.packets, s.packets[len(s.packets)/2])
		}
		input = input[fuzzHeader+size:]
	}
	// Half of the inputs run on until the timers have ended their sessions.
	s.untimed = false
	for range len(s.packets) % 2 * 3 {
		s.wait(capture.MaxSilence - second)
	}
	return s.packets
}

func FuzzAnalyzer(f *testing.F) {
	for _, tcp := range []bool{false, true} {
		v := new(scene).visit(tcp, opencity.Dialect{}).play(join + ">MAP <ACK=9 <DAT*4 ~<DAT*1 <DAT*4 >ACK=9 <PIN 3s >PON >MSG:a" + leave)
		f.Add(fuzzRecords(v.packets))
	}
	f.Add(fuzzRecords(new(scene).visit(true, opencity.Dialect{}).play("<#2 >#1 >FIN").packets))
	g := new(scene).lobby(2)
	g.browse(true, 1)
	g.pings(2)
	f.Add(fuzzRecords(g.packets))
	g = new(scene).lobby(3).start()
	g.run(40 * ms)
	playing := len(g.packets)
	g.requestAfter = 300 * ms
	g.pause(1, 800*ms)
	g.run(5 * ms)
	f.Add(fuzzRecords(g.packets[playing:]))
	g.drop(2)
	g.abort()
	f.Add(fuzzRecords(g.packets))

	f.Fuzz(func(t *testing.T, input []byte) {
		// A timer that keeps re-arming itself would otherwise hang without a trace.
		defer time.AfterFunc(time.Minute, func() { panic("the analysis does not end") }).Stop()
		batch := decode(fuzzPackets(input))
		ended := map[int]int{}
		analyzer := dissector.NewAnalyzer(dissector.Options{
			OnMessage: func(m *dissector.Message) {
				size := 0
				for _, span := range m.Spans {
					size += int(span.Length)
				}
				if size != len(m.Data) {
					t.Errorf("spans hold %d bytes of %d", size, len(m.Data))
				}
			},
			OnConnection: func(dissector.Connection) {},
			OnPacket:     func(int, int64) {},
			OnFinding:    func(int, report.Finding) {},
			OnMap:        func(int, report.Transfer, []byte) {},
			OnSession:    func(s *report.Session) { ended[s.ID]++ },
		})
		half := len(batch.Packets) / 2
		analyzer.Add(part(batch, 0, half))
		analyzer.Snapshot()
		analyzer.Add(part(batch, half, len(batch.Packets)))
		got := analyzer.Finish()
		jsonOf(t, got)
		jsonOf(t, analyzeBatch(batch, dissector.Options{}))
		for _, s := range got.Sessions {
			if ended[s.ID] != 1 {
				t.Errorf("session %d ended %d times", s.ID, ended[s.ID])
			}
			if s.Postal != nil && slices.ContainsFunc(s.Links, func(l report.Link) bool { return l.Lost < 0 }) {
				t.Errorf("negative loss: %+v", s.Links)
			}
		}
	})
}
