package capture

import "math"

// endComment marks our own statistics block. Other programs' do not say that the
// capture went on, so deadlines pass only by their packets.
const endComment = "playtap: the capture went on until this time"

// MarkEnd says that the capture went on after its last packet, until a time in Unix
// nanoseconds. A file cut from a longer one needs that to show what never came.
// Wireshark ignores it.
func (w *Writer) MarkEnd(unixNanos int64) error {
	index, err := w.lastInterface()
	if err != nil {
		return err
	}
	return w.statistics(index, unixNanos, optionComment, []byte(endComment))
}

// MarkDropped says that the capture missed packets at unknown moments. See [Batch.Dropped].
func (w *Writer) MarkDropped(count int64) error {
	index, err := w.lastInterface()
	if err != nil {
		return err
	}
	w.dropped[index] = min(w.dropped[index]+uint64(count), math.MaxUint32)
	return w.statistics(index, 0, optionInterfaceDrops, le.AppendUint64(nil, w.dropped[index]))
}

func (w *Writer) lastInterface() (uint32, error) {
	return w.Describe(&Packet{Link: w.last.link, Interface: w.last.index})
}

func (w *Writer) statistics(index uint32, unixNanos int64, option uint16, value []byte) error {
	body := le.AppendUint32(w.begin(blockStatistics), index)
	body = le.AppendUint32(le.AppendUint32(body, uint32(unixNanos>>32)), uint32(unixNanos))
	return w.end(appendOption(appendOption(body, option, value), 0, nil))
}

func (f *pcapngFile) endMark(body []byte, b *Batch) {
	if len(body) < 12 || f.order.u32(body) >= uint32(len(f.interfaces)) {
		return
	}
	if f.merge != nil && !f.merge.begun {
		return // one of the merged captures may have ended sooner
	}
	at := f.interfaces[f.order.u32(body)].time(uint64(f.order.u32(body[4:]))<<32 | uint64(f.order.u32(body[8:])))
	for code, value := range f.options(body[12:]) {
		if code == optionComment && string(value) == endComment && at != NoTime {
			b.Idle = at
		}
	}
}
