package merge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"playtap/capture"
	"playtap/internal/prose"
	"playtap/internal/relay"
)

// maxDisorder is how far packets from several interfaces run out of order.
const maxDisorder = time.Second

// Plan is what the first pass has found out about the files.
type Plan struct {
	files    []File
	vantages []capture.Vantage
	members  []member // by file; those left out are zero
	places   *places
	idle     int64 // a capture went on until then after its last packet, if not 0
	alone    bool  // only one file is read, and its times stay as they are
}

// member is a file that is part of the merge. Its times are on the merge's clock.
type member struct {
	clock       line // from its own
	first, last int64
	dropsUntil  int64  // it missed packets at unknown moments before, if not 0
	sameIDs     uint32 // a bit for each file that sees the same IPv4 ids
	transit     [capture.MaxVantages]transit
}

// Vantages describes the files, in the order given.
func (p *Plan) Vantages() []capture.Vantage { return slices.Clone(p.vantages) }

// Survey reads the files once, and works out their clocks, where they were captured
// and which must be left out. It fails if there are too many, if one does not exist,
// or if none can be read.
func Survey(ctx context.Context, files []File) (*Plan, error) {
	if len(files) == 0 {
		return nil, errors.New("no files to merge")
	} else if len(files) > capture.MaxVantages {
		return nil, fmt.Errorf("cannot merge %d files: the limit is %d", len(files), capture.MaxVantages)
	}
	s := survey{Plan: &Plan{files: slices.Clone(files), members: make([]member, len(files))}}
	for _, file := range files {
		s.vantages = append(s.vantages, capture.Vantage{File: file.Name})
	}
	if err := s.read(ctx); err != nil {
		return nil, err
	}
	s.compareAll()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.leaveOutTwins()
	s.leaveOutSteps()
	merged := s.setClocks(s.chooseGroup())
	s.describeMembers(merged)
	s.places = findPlaces(s.edges, merged)
	return s.Plan, nil
}

// survey is a Plan in the making.
type survey struct {
	*Plan
	samples []*Sample // nil for a file that cannot be read
	edges   []edge    // between the files that are not left out
}

// inParallel calls work with each number below n.
func inParallel(n int, work func(int)) {
	crashes := make([]*relay.Panic, n)
	turns := make(chan struct{}, runtime.GOMAXPROCS(0))
	var group sync.WaitGroup
	for i := range n {
		turns <- struct{}{}
		group.Go(func() {
			crashes[i] = relay.Catch(func() { work(i) })
			<-turns
		})
	}
	group.Wait()
	for _, crash := range crashes {
		crash.Resume()
	}
}

func (s *survey) read(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s.samples = make([]*Sample, len(s.files))
	failures := make([]error, len(s.files))
	inParallel(len(s.files), func(i int) {
		if s.samples[i], failures[i] = takeSample(ctx, s.files[i]); errors.Is(failures[i], fs.ErrNotExist) {
			stop(failures[i])
		}
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !slices.Contains(failures, nil) {
		return errors.Join(failures...)
	}
	for i, sample := range s.samples {
		switch {
		case sample == nil:
			s.leaveOut(i, "it cannot be read: %s", strings.TrimPrefix(failures[i].Error(), s.files[i].Name+": "))
			continue
		case sample.total == 0:
			s.leaveOut(i, "it holds no packets")
		case !sample.timed:
			s.leaveOut(i, "its packets have no times")
		case sample.stepBack > maxDisorder:
			s.leaveOut(i, "its clock jumps back by %s", prose.Duration(sample.stepBack))
		}
		s.vantages[i].Link = sample.link
	}
	return nil
}

func takeSample(ctx context.Context, file File) (*Sample, error) {
	source, done, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer done()
	var (
		sample  = new(Sample)
		decoder capture.Decoder
		batch   capture.Batch
		segment capture.Segment
	)
	for ctx.Err() == nil {
		if err := source.ReadBatch(&batch); err == io.EOF {
			sample.index()
			return sample, nil
		} else if err != nil {
			return nil, err
		}
		for i := range batch.Packets {
			decoder.Decode(&batch.Packets[i], &segment)
			sample.add(&batch.Packets[i], &segment)
		}
		sample.endBatch(&batch)
		if batch.Damage != nil && sample.total == 0 {
			return nil, fmt.Errorf("%s: %s", file.Name, batch.Damage)
		}
	}
	return nil, ctx.Err()
}

func (s *survey) isIn(file int) bool { return s.vantages[file].LeftOut == "" }

func (s *survey) leaveOut(file int, format string, args ...any) {
	s.vantages[file].LeftOut = fmt.Sprintf(format, args...)
	s.edges = slices.DeleteFunc(s.edges, func(e edge) bool { return e.fileA == file || e.fileB == file })
}

func (s *survey) compareAll() {
	for b := range s.files {
		for a := range b {
			if s.isIn(a) && s.isIn(b) {
				s.edges = append(s.edges, edge{fileA: a, fileB: b})
			}
		}
	}
	inParallel(len(s.edges), func(i int) {
		e := &s.edges[i]
		if e.pair = compare(s.samples[e.fileA], s.samples[e.fileB]); e.pair != nil {
			e.matches = nil // 496 pairs' worth would be much
		}
	})
	s.edges = slices.DeleteFunc(s.edges, func(e edge) bool { return e.pair == nil })
}

// leaveOutTwins keeps the fullest of the captures that were taken at one place.
func (s *survey) leaveOutTwins() {
	for b, second := range s.samples {
		for a, first := range s.samples[:b] {
			if s.isIn(a) && s.isIn(b) && first.total == second.total && first.first == second.first && slices.Equal(first.packets, second.packets) && first.last == second.last {
				s.leaveOut(b, "it is the same capture as %s", s.files[a].Name)
			}
		}
	}
	for {
		i := slices.IndexFunc(s.edges, func(e edge) bool { return e.sameView })
		if i < 0 {
			return
		}
		kept, twin := s.edges[i].fileA, s.edges[i].fileB
		if s.samples[twin].total > s.samples[kept].total {
			kept, twin = twin, kept
		}
		s.leaveOut(twin, "it was captured at the same place as %s, and repeats its packets", s.files[kept].Name)
	}
}

// leaveOutSteps drops the file that disagrees with most others, until none does.
func (s *survey) leaveOutSteps() {
	for {
		var steps, steady [capture.MaxVantages]int
		for _, e := range s.edges {
			counts := &steady
			if e.stepped {
				counts = &steps
			}
			counts[e.fileA]++
			counts[e.fileB]++
		}
		worst := 0
		for file := range s.files {
			if steps[file] > steps[worst] || steps[file] == steps[worst] && steady[file] <= steady[worst] {
				worst = file
			}
		}
		if steps[worst] == 0 {
			return
		}
		e := s.edges[slices.IndexFunc(s.edges, func(e edge) bool { return e.stepped && (e.fileA == worst || e.fileB == worst) })]
		s.leaveOut(worst, "its clock and that of %s jump apart midway", s.files[e.fileA+e.fileB-worst].Name)
	}
}

// chooseGroup leaves out all but the largest group of files that share traffic, and
// returns its first file.
func (s *survey) chooseGroup() (first int) {
	groups := make([]int, len(s.files)) // each is named after its first file
	for file := range groups {
		groups[file] = file
	}
	for range s.files {
		for _, e := range s.edges {
			least := min(groups[e.fileA], groups[e.fileB])
			groups[e.fileA], groups[e.fileB] = least, least
		}
	}
	sizes := make([]int, len(s.files))
	for file, group := range groups {
		if s.isIn(file) {
			sizes[group]++
		}
	}
	if first = slices.Index(sizes, slices.Max(sizes)); sizes[first] == 0 {
		// What keeps a file out of a merge does not keep it from being read alone.
		if first = slices.IndexFunc(s.samples, func(s *Sample) bool { return s != nil && s.total > 0 }); first < 0 {
			first = slices.IndexFunc(s.samples, func(s *Sample) bool { return s != nil })
		}
		s.vantages[first].LeftOut = ""
	}
	s.alone = sizes[first] <= 1
	others := "the merged files"
	if s.alone {
		others = s.files[first].Name
	}
	for file, group := range groups {
		if group != first && s.isIn(file) {
			s.leaveOut(file, "it shares no traffic with %s", others)
		}
	}
	return first
}
