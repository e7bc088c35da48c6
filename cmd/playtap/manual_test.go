package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	root         = "../.."
	manualServer = "127.0.0.1:48879"
)

var (
	consoleBlock    = regexp.MustCompile("(?s)```console\n(.*?)```")
	shellWord       = regexp.MustCompile(`'[^']*'|\S+`)
	markdownLink    = regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`)
	heading         = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor     = regexp.MustCompile(`[^a-z0-9 -]`)
	loopbackAddress = regexp.MustCompile(`127\.0\.0\.1:\d+`)
)

func manualPages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob(root + "/docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, root+"/README.md", root+"/pcaps/README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return pages
}

// Each "$" line of a console block is run, page by page and in order. In the output under
// it, a line of "..." stands for any lines.
func TestManualExamplesPrintWhatTheyShow(t *testing.T) {
	ran := map[string]int{}
	for path, page := range manualPages(t) {
		reader := manualReader{folder: t.TempDir(), server: manualServer}
		if err := os.CopyFS(filepath.Join(reader.folder, "pcaps"), os.DirFS(root+"/pcaps")); err != nil {
			t.Fatal(err)
		}
		for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
			for _, example := range strings.Split("\n"+block[1], "\n$ ")[1:] {
				line, shown, _ := strings.Cut(example, "\n")
				if line, inBackground := strings.CutSuffix(line, " &"); inBackground {
					reader.serve(t, line)
					continue
				}
				out, err := reader.command(t, line).CombinedOutput()
				pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimRight(shown, "\n")+"\n"), `\.\.\.`+"\n", `(?s:.*)`)
				if !regexp.MustCompile("^" + pattern + "$").MatchString(filepath.ToSlash(string(out))) {
					t.Errorf("%s: %s\nprints (%v)\n%s\nand the page shows\n%s", path, line, err, out, shown)
				}
				ran[filepath.Base(path)]++
			}
		}
	}
	for _, page := range []string{"README.md", "guide-lag.md", "guide-connect.md", "guide-server.md", "guide-report.md"} {
		if ran[page] == 0 {
			t.Errorf("%s has no example", page)
		}
	}
}

// manualReader types one page's commands.
type manualReader struct {
	folder string
	server string // stands for manualServer, whose port may be taken
}

func (r *manualReader) command(t *testing.T, line string) *exec.Cmd {
	line = strings.NewReplacer("go run ./cmd/playtap", "playtap", manualServer, r.server).Replace(line)
	words := shellWord.FindAllString(line, -1)
	for i := range words {
		words[i] = strings.Trim(words[i], "'")
	}
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Dir = r.folder
	return command
}

func (r *manualReader) serve(t *testing.T, line string) {
	command := r.command(t, line+" --listen 127.0.0.1:0")
	log, err := command.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() }) // the test's context has killed it
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if r.server = loopbackAddress.FindString(lines.Text()); r.server != "" {
			return
		}
	}
	t.Fatalf("%s ended without listening", line)
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	for path, page := range manualPages(t) {
		for _, link := range markdownLink.FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			text, err := os.ReadFile(target)
			if err != nil || link[2] != "" && !slices.Contains(anchors(string(text)), link[2]) {
				t.Errorf("%s: %s leads nowhere (%v)", path, link[0], err)
			}
		}
	}
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		all = append(all, "#"+strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}
