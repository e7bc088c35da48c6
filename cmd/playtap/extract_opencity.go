package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"playtap/cmd/playtap/internal/input"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/internal/safe"
	"playtap/internal/staged"
)

type extractFlags struct {
	inputFlags
	folder    string
	overwrite bool
}

func extractCommand() *cobra.Command {
	var flags extractFlags
	command := &cobra.Command{
		Use:   "extract FILE -o DIR",
		Short: "Write the transferred OpenCity maps",
		Long: `Write each map that was transferred to DIR, as CAPTURE-sessionN-mapK.save.
A map that did not arrive whole ends in the reason and .damaged instead, as in
.short.damaged. Existing files are kept unless --force is given.`,
		Example: `  playtap extract city.pcap -o maps`,
		RunE:    func(command *cobra.Command, args []string) error { return flags.run(command, args) },
	}
	flags.register(command)
	command.Flags().StringVarP(&flags.folder, "output", "o", "", "write into `DIR`, creating it if need be")
	command.Flags().BoolVar(&flags.overwrite, "force", false, "overwrite existing files")
	cobra.CheckErr(command.MarkFlagDirname("output"))
	return command
}

// extracted is a map that waits for its session's number, which is final only
// when the capture has been read.
type extracted struct {
	file     *staged.File
	session  int
	ordinal  int
	transfer report.Transfer
	size     int
}

func (f *extractFlags) run(command *cobra.Command, args []string) error {
	in, err := f.one(command, args)
	if err != nil {
		return err
	}
	if f.folder == "" {
		return usageError(command, "name the folder for the maps with -o DIR")
	}
	var maps []extracted
	var writeErr error
	defer func() {
		for _, m := range maps {
			m.file.Discard()
		}
	}()
	ordinals := map[int]int{}
	refusals := map[int]error{} // by session ID
	result, err := in.Analyze(command.Context(), input.Pass{Options: dissector.Options{
		OnMapRefused: func(session int, reason error) { refusals[session] = reason },
		OnMap: func(session int, transfer report.Transfer, data []byte) {
			if ordinals[session]++; writeErr != nil || len(data) == 0 && (transfer.Status != report.Complete || transfer.Received > 0) {
				return
			}
			var file *staged.File
			if file, writeErr = f.stage(data); writeErr == nil {
				maps = append(maps, extracted{file, session, ordinals[session], transfer, len(data)})
			}
		},
	}})
	if err = cmp.Or(err, writeErr); err != nil {
		return err
	}
	hasPieces := func(s *report.Session) bool { return s.Messages["DAT"] > 0 }
	input.WarnOfCapture(result)
	for _, session := range result.Sessions {
		if reason := refusals[session.ID]; reason != nil {
			warn("%s: a map of session %d is not written: %v; extract it from 'playtap cut --session %[2]d'", in, session.Number, reason)
		}
	}
	if len(refusals) > 0 {
		return cmp.Or[error](f.publish(maps, result, in.Stem()), jobFailed)
	}
	if len(maps) == 0 && slices.ContainsFunc(result.Sessions, hasPieces) {
		warn("%s: it holds pieces of a map but not the MAP request, so the map's start and size are unknown", in)
	} else if len(maps) == 0 {
		warn("%s: no OpenCity map was transferred; it holds %s", in, cmp.Or(summary.Sessions(result), "no game traffic"))
	}
	return f.publish(maps, result, in.Stem())
}

func (f *extractFlags) stage(data []byte) (*staged.File, error) {
	if err := os.MkdirAll(f.folder, 0o777); err != nil {
		return nil, fmt.Errorf("cannot create the folder %s: %w", f.folder, cmp.Or(errors.Unwrap(err), err))
	}
	file, err := staged.Create(f.folder)
	if err != nil {
		return nil, err
	}
	_, err = file.Write(data)
	if err = cmp.Or(err, file.Close()); err != nil {
		file.Discard()
	}
	return file, err
}

// publish lists the maps only once all have their names, since the list's reader may leave.
func (f *extractFlags) publish(maps []extracted, result *report.Report, stem string) (status error) {
	numbers := sessionNumbers(result)
	var list []byte
	for _, m := range maps {
		path := filepath.Join(f.folder, mapName(stem, numbers[m.session], m.ordinal, m.transfer, m.size))
		if err := m.file.Publish(path, f.overwrite); err != nil {
			warn("%v", explainExisting(err))
			status = jobFailed
		} else {
			list = fmt.Appendf(list, "%s  %s, %s\n", safe.Text(path), prose.Count(m.size, "byte"), m.transfer.Status)
		}
	}
	if len(list) == 0 {
		return status
	}
	_, err := os.Stdout.Write(list)
	return cmp.Or(err, status)
}

func explainExisting(err error) error {
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%w; --force overwrites it", err)
	}
	return err
}

// sessionNumbers maps each session's ID to its number in the report.
func sessionNumbers(result *report.Report) map[int]int {
	numbers := map[int]int{}
	for _, session := range result.Sessions {
		numbers[session.ID] = session.Number
	}
	return numbers
}

func mapName(stem string, session, ordinal int, transfer report.Transfer, size int) string {
	name := fmt.Sprintf("%s-session%d-map%d", stem, session, ordinal)
	switch {
	case int64(size) < transfer.Received:
		return name + ".truncated.damaged"
	case transfer.Status != report.Complete:
		return name + "." + string(transfer.Status) + ".damaged"
	}
	return name + ".save"
}
