package viewer

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/gdamore/tcell/v2"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/index"
	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/internal/staged"
)

const damagedSuffix = ".damaged"

// mapFile is a map on its way to a file.
type mapFile struct {
	state    *index.State
	session  int
	transfer report.Transfer
	path     string
}

// askSave offers to save one of a session's maps.
func (v *viewer) askSave(s *report.Session, place int) {
	transfer := games.Describe(s).Transfers()[place]
	switch {
	case transfer.Received == 0 && transfer.Status != report.Complete:
		v.tell("No bytes of this map arrived.")
		return
	case v.saving.running():
		v.tell("Another map is still being saved.")
		return
	}
	file := mapFile{state: v.state, session: s.ID, transfer: transfer}
	v.prompt = &prompt{label: "Save as:", hints: []hint{{"Enter", "save"}, {"Ctrl-U", "clear"}, {"Esc", "cancel"}}}
	v.prompt.set(v.MapName(s.Number, place+1, transfer))
	if transfer.Status != report.Complete {
		v.prompt.advise = func() string { return "This map did not arrive whole, so its name will end in " + damagedSuffix + "." }
	}
	v.prompt.accept = func(path string) {
		if path == "" {
			v.prompt.complaint = "Give a file name."
			return
		}
		if transfer.Status != report.Complete && !strings.HasSuffix(path, damagedSuffix) {
			path += damagedSuffix
		}
		if err := v.CheckOutput(path); err != nil {
			v.prompt.complaint = err.Error()
			return
		}
		v.prompt, file.path = nil, path
		v.save(file, false)
	}
}

func (v *viewer) save(file mapFile, overwrite bool) {
	v.tell("Saving %s…", file.path)
	v.start(&v.saving, func(_ context.Context, post func(func())) {
		err := file.write(overwrite)
		post(func() {
			switch {
			case errors.Is(err, fs.ErrExist) && !overwrite:
				v.askOverwrite(file)
			case err != nil:
				v.fail("The map was not saved: %v", err)
			default:
				v.tell("Saved %s: %s, %s.", file.path, prose.Count(file.transfer.Received, "byte"), file.transfer.Status)
			}
		})
	})
}

func (v *viewer) askOverwrite(file mapFile) {
	v.notice = notice{}
	v.prompt = &prompt{label: "Overwrite it?", complaint: file.path + " exists.", hints: []hint{{"y", "overwrite"}, {"n", "keep it"}}}
	v.prompt.special = func(event *tcell.EventKey) bool {
		if v.prompt = nil; keyOf(event) == "y" {
			v.save(file, true)
		} else {
			v.tell("Kept %s; nothing was saved.", file.path)
		}
		return true
	}
}

func (m mapFile) write(overwrite bool) error {
	return staged.Write(m.path, overwrite, func(out io.Writer) error { return m.state.Reader().CopyMap(out, m.session, m.transfer) })
}
