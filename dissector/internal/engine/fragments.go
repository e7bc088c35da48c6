package engine

import (
	"time"

	"playtap/capture"
)

const (
	// maxFragmentFlows bounds the flows whose unfinished datagrams are told apart.
	maxFragmentFlows = 4096
	// fragmentPatience is far more than lies between the fragments of one datagram.
	fragmentPatience = time.Second
)

// unfinished counts a flow's datagrams of which the first fragment came, and not all others.
type unfinished struct {
	flow        capture.Flow
	count       int64
	first, last capture.Moment
}

// fragmentLedger has the zero Flow for tunnels, and for the flows beyond its bound.
type fragmentLedger map[capture.Flow]unfinished

func (l fragmentLedger) note(segment *capture.Segment, at capture.Moment) {
	if segment.Fragments != nil {
		for _, flow := range segment.Fragments.Opened {
			l.close(flow)
		}
	}
	if segment.Opens {
		l.open(segment.Flow, at)
	}
}

func (l fragmentLedger) open(flow capture.Flow, at capture.Moment) {
	if l[flow].count == 0 && len(l) >= maxFragmentFlows {
		flow = capture.Flow{}
	}
	u := l[flow]
	if u.count == 0 {
		u = unfinished{flow: flow, first: at}
	}
	u.count++
	u.last = at
	l[flow] = u
}

func (l fragmentLedger) close(flow capture.Flow) {
	if l[flow].count == 0 {
		flow = capture.Flow{}
	}
	if u := l[flow]; u.count > 1 {
		u.count--
		l[flow] = u
	} else {
		delete(l, flow)
	}
}

// overdue files the flows under each of their endpoints. It leaves out a datagram that
// the end of the capture may have cut off.
func (l fragmentLedger) overdue(now time.Duration) map[string][]unfinished {
	byEndpoint := map[string][]unfinished{}
	for flow, u := range l {
		endpoints := []string{flow.Src.String(), flow.Dst.String()}
		if flow == (capture.Flow{}) {
			endpoints = []string{""}
		}
		if now-u.first.Clock > fragmentPatience || u.count > 2 {
			for _, endpoint := range endpoints {
				byEndpoint[endpoint] = append(byEndpoint[endpoint], u)
			}
		}
	}
	return byEndpoint
}
