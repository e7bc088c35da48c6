package html

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"
)

// browser is one tab of a headless Chromium, driven by the DevTools protocol over pipes.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	tab      string
	lastID   int

	// Since the last load:
	loaded           bool
	errors, requests []string
}

type command struct {
	ID     int    `json:"id"`
	Tab    string `json:"sessionId,omitempty"`
	Method string `json:"method"`
	Params params `json:"params"`
}

// params has those of every command that the tests send.
type params struct {
	URL         string   `json:"url,omitempty"`
	TargetID    string   `json:"targetId,omitempty"`
	Flatten     bool     `json:"flatten,omitempty"`
	Expression  string   `json:"expression,omitempty"`
	Width       int      `json:"width,omitempty"`
	Height      int      `json:"height,omitempty"`
	ScaleFactor int      `json:"deviceScaleFactor,omitempty"`
	Mobile      bool     `json:"mobile"`
	Value       bool     `json:"value"`
	Type        string   `json:"type,omitempty"`
	Key         string   `json:"key,omitempty"`
	X           *float64 `json:"x,omitempty"`
	Y           *float64 `json:"y,omitempty"`
}

// reply is the answer to a command, or an event.
type reply struct {
	ID     int
	Error  *struct{ Message string }
	Result struct {
		TargetID, SessionID string
		Result              struct{ Value, Description string }
	}
	Method string
	Params struct {
		Type             string
		Request          struct{ URL string }
		Entry            struct{ Level, Text string }
		ExceptionDetails struct{ Exception struct{ Description string } }
	}
}

func findBrowser(t *testing.T) string {
	if runtime.GOOS == "windows" {
		t.Skip("a child process cannot inherit the pipes on Windows")
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("PLAYTAP_FULL") != "" {
		t.Fatal("PLAYTAP_FULL is set, but Chromium is not installed")
	}
	t.Skip("Chromium is not installed")
	return ""
}

func startBrowser(t *testing.T) *browser {
	program := findBrowser(t)
	// Not t.TempDir: its clean-up fails if one of the browser's children is still writing.
	profile, err := os.MkdirTemp("", "playtap-browser")
	check(t, err)
	theirCommands, commands, err := os.Pipe()
	check(t, err)
	replies, theirReplies, err := os.Pipe()
	check(t, err)
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + profile, "--remote-debugging-pipe",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	deadline := time.Now().Add(2 * time.Minute)
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	process := exec.CommandContext(ctx, program, append(args, "about:blank")...)
	process.ExtraFiles = []*os.File{theirCommands, theirReplies}
	check(t, process.Start())
	theirCommands.Close()
	theirReplies.Close()
	t.Cleanup(func() {
		commands.Close() // which makes it quit
		process.Wait()
		cancel()
		replies.Close()
		os.RemoveAll(profile)
	})
	check(t, replies.SetReadDeadline(deadline))

	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	target := b.call("Target.createTarget", params{URL: "about:blank"}).Result.TargetID
	b.tab = b.call("Target.attachToTarget", params{TargetID: target, Flatten: true}).Result.SessionID
	for _, domain := range []string{"Page", "Network", "Runtime", "Log"} {
		b.call(domain+".enable", params{})
	}
	return b
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *browser) call(method string, p params) reply {
	b.t.Helper()
	b.lastID++
	data, err := json.Marshal(command{b.lastID, b.tab, method, p})
	check(b.t, err)
	_, err = b.commands.Write(append(data, 0))
	check(b.t, err)
	for {
		if r := b.next(); r.Error != nil {
			b.t.Fatalf("%s: %s", method, r.Error.Message)
		} else if r.ID == b.lastID {
			return r
		}
	}
}

// next reads one message, and notes what an event says.
func (b *browser) next() (r reply) {
	data, err := b.replies.ReadBytes(0)
	if err != nil {
		b.t.Fatalf("the browser did not answer: %v", err)
	}
	check(b.t, json.Unmarshal(data[:len(data)-1], &r))
	switch r.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Network.requestWillBeSent":
		b.requests = append(b.requests, r.Params.Request.URL)
	case "Log.entryAdded":
		if entry := r.Params.Entry; entry.Level == "error" || entry.Level == "warning" {
			b.errors = append(b.errors, entry.Text)
		}
	case "Runtime.exceptionThrown":
		b.errors = append(b.errors, r.Params.ExceptionDetails.Exception.Description)
	case "Runtime.consoleAPICalled":
		b.errors = append(b.errors, "console."+r.Params.Type)
	}
	return r
}

func (b *browser) load(url string) {
	b.loaded, b.errors, b.requests = false, nil, nil
	for b.call("Page.navigate", params{URL: url}); !b.loaded; {
		b.next()
	}
}

// evaluate gives an expression's value as a string.
func (b *browser) evaluate(expression string) string {
	b.t.Helper()
	result := b.call("Runtime.evaluate", params{Expression: "String(" + expression + ")"}).Result.Result
	if result.Description != "" {
		b.t.Fatalf("%s: %s", expression, result.Description)
	}
	return result.Value
}
