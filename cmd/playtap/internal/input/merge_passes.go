package input

import (
	"context"
	"sync/atomic"

	"playtap/capture"
	"playtap/internal/merge"
)

// survey is a merge's first pass.
func (m *merged) survey(ctx context.Context) error {
	bar := newProgress("comparing", m.bytesOnDisk(), false)
	files := make([]merge.File, len(m.views))
	sizes := make([]atomic.Int64, len(m.views))
	var over atomic.Bool
	for i := range m.views {
		v := &m.views[i]
		files[i] = merge.File{Name: v.name(), Open: func() (capture.Source, func(), error) {
			opened, err := v.open()
			if err != nil || over.Load() {
				return opened.Source, opened.Close, err
			}
			sizes[i].Store(0)
			return surveyed{opened.Source, bar, &sizes[i]}, opened.Close, nil
		}}
	}
	plan, err := merge.Survey(ctx, files)
	over.Store(true)
	bar.clear()
	switch {
	case ctx.Err() != nil:
		return ErrInterrupted
	case err != nil:
		return m.origin.explainFailure(err)
	}
	m.plan = plan
	for i, vantage := range plan.Vantages() {
		if vantage.LeftOut == "" {
			m.size += sizes[i].Load()
		}
	}
	return nil
}

// bytesOnDisk is -1 if some file's size is not known without reading it.
func (m *merged) bytesOnDisk() (total int64) {
	for i := range m.views {
		opened, err := m.views[i].open()
		if err != nil {
			continue
		}
		opened.Close()
		if opened.Size < 0 {
			return -1
		}
		total += opened.Size
	}
	return total
}

// surveyed moves the bar, and adds up the size of the packets.
type surveyed struct {
	capture.Source
	bar  *progress
	size *atomic.Int64
}

func (s surveyed) ReadBatch(b *capture.Batch) error {
	if err := s.Source.ReadBatch(b); err != nil {
		return err
	}
	size := 0
	for i := range b.Packets {
		size += len(b.Packets[i].Data)
	}
	s.size.Add(int64(size))
	s.bar.advance(b)
	return nil
}

// Open starts a second pass.
func (m *merged) Open() (Source, error) {
	source, err := m.plan.Open()
	if err != nil {
		return Source{}, err
	}
	return Source{Source: &endToEnd{Source: source}, Size: m.size, Close: func() { source.Close() }}, nil
}

// endToEnd gives packets the offsets that they would have if their data stood in one
// file, which show how far the merge has come.
type endToEnd struct {
	capture.Source
	offset int64
}

func (s *endToEnd) ReadBatch(b *capture.Batch) error {
	if err := s.Source.ReadBatch(b); err != nil {
		return err
	}
	for i := range b.Packets {
		b.Packets[i].Offset = s.offset
		s.offset += int64(len(b.Packets[i].Data))
	}
	return nil
}
