//go:build amd64 && !pcap

package main

import (
	"bytes"
	"context"
	"debug/pe"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"playtap/internal/livetest"
)

// wine runs the Windows build in a prefix and a network of its own. Only the goroutine
// that made it is in that network, so there are no subtests.
type wine struct {
	t      *testing.T
	folder string
}

func startWine(t *testing.T) wine {
	livetest.Needs(t, "wine", "wineserver")
	w := wine{t, t.TempDir()}
	livetest.Isolate(t)
	build := exec.Command("go", "build", "-o", w.path("playtap.exe"), ".")
	build.Env = append(os.Environ(), "GOOS=windows", "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Cleanup(func() {
		_ = w.command("wineserver", "--kill").Run() // it may have ended
		_ = w.command("wineserver", "--wait").Run()
	})
	// Wine's services inherit the first program's output, and would keep a pipe open.
	if err := w.command("wine", "wineboot", "--init").Run(); err != nil {
		t.Fatal("wineboot:", err)
	}
	// Go's runtime takes its random numbers from a library that Wine 8 lacks.
	const random = "prefix/drive_c/windows/system32/bcryptprimitives.dll"
	if _, err := os.Stat(w.path(random)); err != nil {
		w.write(random, forwardingDLL("ProcessPrng", "advapi32.SystemFunction036"))
	}
	return w
}

func (w wine) path(name string) string { return filepath.Join(w.folder, name) }

func (w wine) write(name string, data []byte) {
	if err := os.MkdirAll(filepath.Dir(w.path(name)), 0o755); err != nil {
		w.t.Fatal(err)
	}
	if err := os.WriteFile(w.path(name), data, 0o644); err != nil {
		w.t.Fatal(err)
	}
}

func (w wine) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	w.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.WaitDelay = w.folder, 10*time.Second
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.folder, "TMPDIR=" + w.folder, "LC_ALL=C.UTF-8",
		"WINEPREFIX=" + w.path("prefix"), "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=;wpcap=n,b",
	}
	return command
}

func (w wine) playtap(args string) *exec.Cmd {
	return w.command("wine", append([]string{"playtap.exe"}, strings.Fields(args)...)...)
}

// expect runs the Windows build, and returns its standard output and error.
func (w wine) expect(args string, status int, text string) string {
	w.t.Helper()
	command := w.playtap(args)
	out, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status || !strings.Contains(string(out), text) {
		w.t.Errorf("%s: want status %d and %q, got %v and:\n%s", args, status, text, err, out)
	}
	return string(out)
}

// forwardingDLL is a library without code, whose one function is another library's.
func forwardingDLL(function, target string) []byte {
	const (
		page         = 0x1000 // the headers fill the first, and the exports the second
		dosHeader    = 64
		pe32Plus     = 0x20b
		addressTable = page + 40
		nameTable    = addressTable + 4
		ordinalTable = nameTable + 4
		names        = ordinalTable + 4
	)
	var image bytes.Buffer
	put := func(parts ...any) {
		for _, part := range parts {
			_ = binary.Write(&image, binary.LittleEndian, part) // each has a fixed size
		}
	}
	optional := pe.OptionalHeader64{
		Magic: pe32Plus, ImageBase: 0x10000000, SectionAlignment: page, FileAlignment: page, SizeOfImage: 2 * page, SizeOfHeaders: page,
		MajorSubsystemVersion: 6, Subsystem: pe.IMAGE_SUBSYSTEM_WINDOWS_CUI, NumberOfRvaAndSizes: 16,
		DllCharacteristics: pe.IMAGE_DLLCHARACTERISTICS_NX_COMPAT,
		DataDirectory:      [16]pe.DataDirectory{pe.IMAGE_DIRECTORY_ENTRY_EXPORT: {VirtualAddress: page, Size: page}},
	}
	put([dosHeader - 4]byte{'M', 'Z'}, uint32(dosHeader), [4]byte{'P', 'E'},
		pe.FileHeader{
			Machine: pe.IMAGE_FILE_MACHINE_AMD64, NumberOfSections: 1, SizeOfOptionalHeader: uint16(binary.Size(optional)),
			Characteristics: pe.IMAGE_FILE_EXECUTABLE_IMAGE | pe.IMAGE_FILE_DLL | pe.IMAGE_FILE_LARGE_ADDRESS_AWARE,
		},
		optional,
		pe.SectionHeader32{
			VirtualSize: page, VirtualAddress: page, SizeOfRawData: page, PointerToRawData: page,
			Characteristics: pe.IMAGE_SCN_CNT_INITIALIZED_DATA | pe.IMAGE_SCN_MEM_READ,
		})
	put(make([]byte, page-image.Len()))
	const firstOrdinal, count = 1, 1
	put([10]uint32{3: names, firstOrdinal, count, count, addressTable, nameTable, ordinalTable},
		uint32(names+len(function)+1), uint32(names), uint32(0), []byte(function+"\x00"+target+"\x00"))
	put(make([]byte, 2*page-image.Len()))
	return image.Bytes()
}
