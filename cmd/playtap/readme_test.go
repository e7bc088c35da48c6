package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const root = "../.."

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	shellWord    = regexp.MustCompile(`'[^']*'|\S+`)
	markdownLink = regexp.MustCompile(`\]\(([^):#]+)[)#]`)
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

// Each "$" line of a console block that reads a recording is run. In the output under
// it, a line of "..." stands for any lines.
func TestManualExamplesPrintWhatTheyShow(t *testing.T) {
	folder, ran := t.TempDir(), 0
	if err := os.CopyFS(filepath.Join(folder, "pcaps"), os.DirFS(root+"/pcaps")); err != nil {
		t.Fatal(err)
	}
	for path, page := range manualPages(t) {
		for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
			for _, example := range strings.Split("\n"+block[1], "\n$ ")[1:] {
				line, shown, _ := strings.Cut(example, "\n")
				if !strings.Contains(line, " pcaps/") {
					continue
				}
				words := shellWord.FindAllString(strings.Replace(line, "go run ./cmd/playtap", "playtap", 1), -1)
				for i := range words {
					words[i] = strings.Trim(words[i], "'")
				}
				command := exec.CommandContext(t.Context(), words[0], words[1:]...)
				command.Dir = folder
				out, err := command.CombinedOutput()
				pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimRight(shown, "\n")+"\n"), `\.\.\.`+"\n", `(?s:.*)`)
				if ran++; !regexp.MustCompile("^" + pattern + "$").MatchString(filepath.ToSlash(string(out))) {
					t.Errorf("%s: %s\nprints (%v)\n%s\nand the page shows\n%s", path, line, err, out, shown)
				}
			}
		}
	}
	if ran < 5 {
		t.Errorf("only %d examples were found", ran)
	}
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	for path, page := range manualPages(t) {
		for _, link := range markdownLink.FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s links to %s: %v", path, link[1], err)
			}
		}
	}
}
