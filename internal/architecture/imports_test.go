package architecture

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../.."

// sources yields each Go file that is no test, by its path from the root.
func sources(t *testing.T, visit func(name string, text []byte)) {
	t.Helper()
	tree := os.DirFS(root)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata", entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		visit(name, text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// rule is a row of the manual's table: some packages, and what they may import.
type rule struct{ packages, imports []string }

var quoted = regexp.MustCompile("`([^`]+)`")

func patterns(cell string) (all []string) {
	for _, match := range quoted.FindAllStringSubmatch(cell, -1) {
		all = append(all, match[1])
	}
	return all
}

// rules reads the table from the manual itself, so that the two cannot differ.
func rules(t *testing.T) (all []rule) {
	page, err := os.ReadFile(root + "/docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	for line := range strings.Lines(section) {
		if cells := strings.Split(line, "|"); len(cells) == 5 && quoted.MatchString(cells[1]) {
			all = append(all, rule{patterns(cells[1]), patterns(cells[3])})
		}
	}
	return all
}

// covers reports whether a package fits a pattern, in which GAME is any game's name
// and a final /... is that package and all below it.
func covers(patterns []string, pkg, game string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.ReplaceAll(pattern, "GAME", game)
		tree, wide := strings.CutSuffix(pattern, "/...")
		return pkg == tree || wide && strings.HasPrefix(pkg, tree+"/")
	})
}

var games = []string{"opencity", "postal"}

// everywhere is what any package may import.
var everywhere = []string{"internal/prose", "internal/fingerprint", "internal/safe", "internal/relay", "internal/staged", "internal/synth"}

func mayImport(all []rule, pkg, imported string) bool {
	if covers(everywhere, imported, "") {
		return true
	}
	for _, r := range all {
		// A game's package may import only that game's; a list of games, any game's.
		own := slices.DeleteFunc(slices.Clone(games), func(game string) bool { return !covers(r.packages, pkg, game) })
		if len(own) > 0 {
			return slices.ContainsFunc(own, func(game string) bool { return covers(r.imports, imported, game) })
		}
	}
	return false
}

func TestPackagesImportOnlyWhatTheManualAllows(t *testing.T) {
	all := rules(t)
	if mayImport(all, "dissector/internal/engine", "dissector/postal") || mayImport(all, "dissector/internal/opencitytrack", "dissector/postal") {
		t.Error("the table lets a game's code in where it does not belong")
	}
	sources(t, func(name string, text []byte) {
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "playtap/")
			if ours && !mayImport(all, path.Dir(name), imported) {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	})
}

func TestFewSharedFilesMentionAGame(t *testing.T) {
	const most = 10
	game := regexp.MustCompile(`(?i)opencity|postal|replay/zen|replay/lockstep`)
	var shared []string
	sources(t, func(name string, text []byte) {
		if !game.MatchString(name) && game.Match(text) {
			shared = append(shared, name)
		}
	})
	if len(shared) > most || !slices.Contains(shared, "dissector/games.go") {
		t.Errorf("these %d files name no game in their path, and mention one: %v", len(shared), shared)
	}
}
