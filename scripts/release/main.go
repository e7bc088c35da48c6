// Release builds static archives of playtap for every supported system, with
// checksums. Run it from the repository's root:
//
//	go run ./scripts/release -version 1.0.0
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const allTargets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"

func main() {
	version := flag.String("version", "dev", "what playtap --version prints")
	folder := flag.String("o", "dist", "the folder for the archives")
	targets := flag.String("targets", allTargets, "the systems to build for")
	flag.Parse()
	log.SetFlags(0)
	if err := release(*version, *folder, strings.Split(*targets, ",")); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(version, folder string, targets []string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, target := range targets {
		system, processor, _ := strings.Cut(target, "/")
		name, archive, err := pack(version, system, processor)
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), archive, 0o666)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(folder, name))
	}
	return os.WriteFile(filepath.Join(folder, "SHA256SUMS"), sums, 0o666)
}

func pack(version, system, processor string) (name string, archive []byte, err error) {
	stage, err := os.MkdirTemp("", "playtap-release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	name = fmt.Sprintf("playtap-%s-%s-%s", version, system, processor)
	if err := fill(filepath.Join(stage, name), version, system, processor); err != nil {
		return "", nil, err
	}
	var out bytes.Buffer
	if system == "windows" {
		err = addAll(zip.NewWriter(&out), stage)
		return name + ".zip", out.Bytes(), err
	}
	compressed := gzip.NewWriter(&out)
	err = errors.Join(addAll(tar.NewWriter(compressed), stage), compressed.Close())
	return name + ".tar.gz", out.Bytes(), err
}

type archiver interface {
	AddFS(fs.FS) error
	io.Closer
}

func addAll(to archiver, folder string) error {
	return errors.Join(to.AddFS(os.DirFS(folder)), to.Close())
}

// fill puts the program, its manual and its libraries' licences into a folder.
func fill(folder, version, system, processor string) error {
	goTool := func(args ...string) ([]byte, error) {
		command := exec.Command("go", args...)
		command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor), os.Stderr
		return command.Output()
	}
	// With a folder as its output, go build names the program as the system wants.
	_, err := goTool("build", "-trimpath", "-ldflags", "-s -w -X main.version="+version, "-o", folder+string(filepath.Separator), "./cmd/playtap")
	if err != nil {
		return err
	}
	modules, err := goTool("list", "-deps", "-f", `{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{else}}Go {{context.GOROOT}}{{end}}`, "./cmd/playtap")
	if err != nil {
		return err
	}
	notices, err := licences(string(modules))
	if err != nil {
		return err
	}
	readme, err := os.ReadFile("README.md")
	return errors.Join(err, os.WriteFile(filepath.Join(folder, "README.md"), readme, 0o666),
		os.WriteFile(filepath.Join(folder, "THIRD-PARTY.txt"), notices, 0o666), os.CopyFS(filepath.Join(folder, "docs"), os.DirFS("docs")))
}

// licences joins the licence files of modules, which come as lines of name and folder.
func licences(modules string) (notices []byte, _ error) {
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(modules))) {
		name, folder, _ := strings.Cut(strings.TrimSpace(line), " ")
		paths, _ := filepath.Glob(filepath.Join(folder, "LICEN[CS]E*"))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			notices = fmt.Appendf(notices, "===== %s\n\n%s\n", name, text)
		}
	}
	return notices, nil
}
