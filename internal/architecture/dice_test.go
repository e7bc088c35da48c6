package architecture

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"playtap/replay/machine"
)

// lists are the only shared files that a new game touches: a line each, and its import.
var lists = []struct{ file, imports, opening, line string }{
	{"dissector/games.go", "playtap/dissector/internal/dicetrack", "return []engine.Game{\n", "dicetrack.Game{Host: host},\n"},
	{"replay/games.go", "playtap/replay/internal/dicescript", "return script.Games{\n", "dicescript.Game{},\n"},
	{"cmd/playtap/internal/games/list.go", "", "var all = []Game{\n", "diceGame{},\n"},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// buildWithDice builds the command with the files of testdata/dice laid over the module.
func buildWithDice(t *testing.T) string {
	module := must(filepath.Abs(root))
	toy := filepath.Join(module, "testdata", "dice")
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	err := fs.WalkDir(os.DirFS(toy), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if _, err := os.Stat(filepath.Join(module, name)); err == nil {
				t.Errorf("the toy game replaces %s", name)
			}
			overlay.Replace[filepath.Join(module, name)] = filepath.Join(toy, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, list := range lists {
		text := string(must(os.ReadFile(filepath.Join(module, list.file))))
		text = strings.Replace(text, list.opening, list.opening+list.line, 1)
		if list.imports != "" {
			text = strings.Replace(text, "import (\n", "import (\n\""+list.imports+"\"\n", 1)
		}
		overlay.Replace[filepath.Join(module, list.file)] = write(t, "list.go", []byte(text))
	}
	command := filepath.Join(t.TempDir(), "playtap.exe")
	build := exec.Command("go", "build", "-buildvcs=false", "-overlay", write(t, "overlay.json", must(json.Marshal(overlay))), "-o", command, "./cmd/playtap")
	build.Dir = module
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return command
}

// diceCapture has a greeting, and rolls of 2 and 5 whose second score is given.
func diceCapture(t *testing.T, lastScore byte) string {
	var file bytes.Buffer
	recorder := machine.NewRecorder(&file, time.Unix(1_800_000_000, 0))
	from := netip.MustParseAddrPort("10.0.0.2:5000")
	to := netip.MustParseAddrPort("10.0.0.1:6000")
	for i, message := range [][2]byte{{0, 0}, {1, 0}, {2, 2}, {3, 2}, {2, 5}, {3, lastScore}} {
		data := append([]byte("DICE"), message[0], 0, message[1])
		recorder.Record(machine.Event{Time: time.Duration(i) * 100 * time.Millisecond, From: from, To: to, Data: data})
		from, to = to, from
	}
	return write(t, "dice.pcapng", file.Bytes())
}

func TestAToyGameNeedsOnlyItsOwnFilesAndTheLists(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the command")
	}
	command := buildWithDice(t)
	good := diceCapture(t, 7)
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"analyze", good}, `(?is)^No problems in 1 dice .*10\.0\.0\.1:6000.*6 messages`},
		{[]string{"analyze", "-T", "json", good}, `"protocol":"dice".*"ROLL":2`},
		{[]string{"dump", good}, `(?s)HELLO.*WELCOME.*ROLL pips=2.*SCORE total=7`},
		{[]string{"dump", "-Y", "dice.pips > 3 && message == ROLL", good}, `^ +5 .*ROLL pips=5\n$`},
		{[]string{"analyze", "-T", "html", good}, `(?is)dice.*Timeline.*<svg.*10\.0\.0\.`},
		{[]string{"cut", good, "-w", filepath.Join(t.TempDir(), "cut.pcapng")}, `6 of 6 packets, 1 session`},
		{[]string{"replay", good}, `1 matched, 0 diverged`},
		{[]string{"replay", diceCapture(t, 8)}, `(?s)total.*0 matched, 1 diverged`},
		{[]string{"analyze", root + "/pcaps/postal/lobby.pcap"}, `^No problems in 1 POSTAL match`},
	} {
		out, _ := exec.Command(command, c.args...).CombinedOutput()
		if !regexp.MustCompile(c.want).Match(out) {
			t.Errorf("playtap %v prints\n%.2000s\nwhich lacks %s", c.args, out, c.want)
		}
	}
}
