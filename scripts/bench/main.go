// Bench builds large captures from the recordings, checks what playtap finds in
// them, and times it beside tcpdump and tshark. Run it from the repository's root:
//
//	go run ./scripts/bench
//
// It needs about 5 GB in the temporary folder. A peer that is not installed is left out.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

func main() {
	waves := flag.Int("waves", 6, "the size of the captures; 6 is 4.6 million packets")
	rounds := flag.Int("rounds", 9, "how often to run each command")
	keep := flag.String("keep", "", "leave the captures in this folder")
	merge := flag.Duration("merge", 0, "instead, merge 16 captures of a match this long; 1h takes 7 GB")
	flag.Parse()
	log.SetFlags(0)
	if err := bench(max(*waves, 1), max(*rounds, 1), *keep, *merge); err != nil {
		log.Fatal("bench: ", err)
	}
}

// contest is a command, and the peers that it is measured against.
type contest struct {
	work     string
	rounds   int
	commands [][]string
}

func bench(waves, rounds int, keep string, merge time.Duration) error {
	scratch, err := os.MkdirTemp("", "playtap-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	playtap, in := filepath.Join(scratch, "playtap"), func(name string) string { return filepath.Join(cmp.Or(keep, scratch), name) }
	build := exec.Command("go", "build", "-o", playtap, "./cmd/playtap")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		return err
	}
	if merge > 0 {
		return benchMerge(playtap, in, merge, (rounds+2)/3)
	}
	big := in("big.pcap")
	ng := in("big.pcapng")
	foreign := in("foreign.pcap")
	idless := in("idless.pcap")
	slice := in("slice.pcap")
	crowd := in("crowd.pcap")
	for _, file := range []struct {
		path     string
		generate generator
	}{
		{big, games(waves, copies)},
		{ng, games(waves, copies)},
		{foreign, diluted(games(1, uint16(waves)), true)},
		{idless, diluted(games(1, uint16(waves)), false)},
		{slice, games(1, uint16(4*waves))},
		{crowd, games(1, uint16(waves*copies))},
	} {
		if err := prepare(playtap, file.path, file.generate); err != nil {
			return err
		}
	}

	analyze := func(path string) []string { return []string{playtap, "analyze", "-T", "json", path} }
	filter := func(path string) []string { return []string{"tcpdump", "-nr", path, "-w", os.DevNull, "udp port 9"} }
	oneCore := func(words []string) []string { return append([]string{"env", "GOMAXPROCS=1"}, words...) }
	slow := (rounds + 2) / 3
	printHeading()
	for _, c := range []contest{
		{"Analysis", rounds, [][]string{analyze(big), filter(big), {"cat", big}}},
		{"On one core", rounds, [][]string{oneCore(analyze(big)), filter(big)}},
		{"All waves at once", rounds, [][]string{oneCore(analyze(crowd)), filter(crowd)}},
		{"The same as pcapng", rounds, [][]string{analyze(ng), analyze(big)}},
		{"99% foreign traffic", rounds, [][]string{analyze(foreign), filter(foreign)}},
		{"The same without IP ids", slow, [][]string{analyze(idless), filter(idless)}},
		{"Every message", slow, [][]string{{playtap, "dump", big}, {"tcpdump", "-nr", big}}},
		{"Redaction", slow, [][]string{{playtap, "cut", "--redact", big, "-w", in("cut.pcapng")}, {playtap, "cut", big, "-w", in("cut.pcapng")}}},
		{"A slice", slow, [][]string{analyze(slice), {"tshark", "-nr", slice, "-q", "-z", "expert"}}},
		{"A small file", 20 * rounds, [][]string{{playtap, "analyze", small}, filter(small)}},
	} {
		if err := c.run(); err != nil {
			return err
		}
	}
	return nil
}

func printHeading() {
	fmt.Printf("\n%s/%s, %d cores, %s. Medians; a ratio is playtap's time over the peer's, round by round.\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	fmt.Println("| Work | Command | Wall | CPU | Peak memory | Ratio |\n|---|---|--:|--:|--:|--:|")
}

// prepare writes a capture, and checks playtap's totals before anything is timed.
func prepare(playtap, path string, generate generator) error {
	want, err := save(path, filepath.Ext(path) == ".pcapng", generate)
	if err != nil {
		return err
	}
	document, err := exec.Command(playtap, "analyze", "-T", "json", path).Output()
	if err != nil {
		return fmt.Errorf("analyzing %s: %w", path, err)
	}
	if got, err := sums(document); err != nil || got != want {
		return cmp.Or(err, fmt.Errorf("%s: playtap finds %+v, and should find %+v", path, got, want))
	}
	fmt.Printf("%s: correct totals, %+v\n", filepath.Base(path), want)
	return nil
}

// run lets the commands take turns, so that a busy moment hits all alike.
func (c contest) run() error {
	commands := slices.DeleteFunc(c.commands, func(command []string) bool { _, err := exec.LookPath(command[0]); return err != nil })
	wall, cpu, ratio := make([][]float64, len(commands)), make([][]float64, len(commands)), make([][]float64, len(commands))
	for round := range c.rounds {
		for i, words := range commands {
			command, began := exec.Command(words[0], words[1:]...), time.Now()
			if err := command.Run(); err != nil {
				return fmt.Errorf("%s: %w", command, err)
			}
			wall[i] = append(wall[i], time.Since(began).Seconds())
			cpu[i] = append(cpu[i], (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds())
			ratio[i] = append(ratio[i], wall[0][round]/wall[i][round])
		}
	}
	for i, words := range commands {
		work, compared := c.work, ""
		if i > 0 {
			work, compared = "", fmt.Sprintf("%.2f", median(ratio[i]))
		}
		fmt.Printf("| %s | `%s` | %.1f ms | %.1f ms | %s | %s |\n", work, short(words), 1e3*median(wall[i]), 1e3*median(cpu[i]), peakMemory(words), compared)
	}
	return nil
}

// peakMemory asks GNU time. Go's own figure for a child includes the parent's memory.
func peakMemory(words []string) string {
	if !slices.ContainsFunc(words, func(word string) bool { return filepath.Base(word) == "playtap" }) {
		return ""
	}
	var out strings.Builder
	command := exec.Command("time", append([]string{"-f", "%M"}, words...)...)
	command.Stderr = &out
	var kibibytes int
	if command.Run() != nil {
		return ""
	} else if _, err := fmt.Sscan(out.String(), &kibibytes); err != nil {
		return ""
	}
	return fmt.Sprint(kibibytes>>10, " MiB")
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func short(words []string) string {
	// No command has more before its first file.
	const most = 7
	words = slices.Clone(words[:min(len(words), most)])
	for i, word := range words {
		if strings.Contains(word, " ") {
			words[i] = "'" + word + "'"
		} else if word != os.DevNull {
			words[i] = filepath.Base(word)
		}
	}
	return strings.Join(words, " ")
}
