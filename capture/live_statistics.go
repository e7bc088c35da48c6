package capture

// latelyComment tells our own count of drops from one that covers a whole capture.
const latelyComment = "playtap: no packet follows these drops"

// WriteStatistics records how many packets the interface of last has dropped since
// the file began. It can carry the drops that no packet follows.
func (w *Writer) WriteStatistics(last *Packet, dropped int64) error {
	index, err := w.Describe(last)
	if err != nil {
		return err
	}
	ticks := uint64(max(last.Time, 0))
	body := le.AppendUint32(w.begin(blockStatistics), index)
	body = le.AppendUint32(le.AppendUint32(body, uint32(ticks>>32)), uint32(ticks))
	body = appendOption(body, optionSystemDrops, le.AppendUint64(nil, uint64(dropped)))
	body = appendOption(body, optionComment, []byte(latelyComment))
	return w.end(appendOption(body, 0, nil))
}
