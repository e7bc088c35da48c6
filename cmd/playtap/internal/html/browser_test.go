package html

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

const phoneWidth = 375

// open loads a page from a file.
func (b *browser) open(page string) {
	path := filepath.Join(b.t.TempDir(), "report.html")
	check(b.t, os.WriteFile(path, []byte(page), 0o666))
	address := (&url.URL{Scheme: "file", Path: path}).String()
	b.load(address)
	b.evaluate("document.title") // events that were on their way come before the answer
	b.requests = slices.DeleteFunc(b.requests, func(request string) bool { return request == address || request == "data:," })
}

// pointAt moves the mouse to the middle of an element.
func (b *browser) pointAt(selector string) {
	var x, y float64
	_, err := fmt.Sscan(b.evaluate(fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getBoundingClientRect();
		return (box.x + box.width/2) + " " + (box.y + box.height/2);
	})(document.querySelector(%q))`, selector)), &x, &y)
	check(b.t, err)
	b.call("Input.dispatchMouseEvent", params{Type: "mouseMoved", X: &x, Y: &y})
}

func TestInABrowser(t *testing.T) {
	if testing.Short() {
		t.Skip("a browser takes seconds to start")
	}
	b := startBrowser(t)
	b.call("Emulation.setDeviceMetricsOverride", params{Width: phoneWidth, Height: 700, ScaleFactor: 1, Mobile: true})
	run := func(name string, test func(t *testing.T)) {
		t.Run(name, func(t *testing.T) { b.t = t; test(t) })
	}
	stall := pageOf(t, "postal/stall3.pcap")
	c, r := crowdedMatch()

	for name, page := range map[string]string{
		"stall3": stall, "faults-udp": pageOf(t, "opencity/faults-udp.pcap"),
		"hostile names": hostilePage(t, "postal/lossy4.pcap"), "sixteen players": render(t, c, r, false),
	} {
		run(name, func(t *testing.T) {
			if b.open(page); len(b.errors)+len(b.requests) > 0 {
				t.Errorf("errors %q, requests %q", b.errors, b.requests)
			}
			if got := b.evaluate("document.documentElement.scrollWidth"); got != fmt.Sprint(phoneWidth) {
				t.Errorf("the page is %s pixels wide on a phone", got)
			}
			if got := b.evaluate(`[...document.querySelectorAll("text:not(.minor)")].filter(e => e.getBoundingClientRect().height < 11).length`); got != "0" {
				t.Errorf("%s labels are too small to read", got)
			}
		})
	}

	run("hover", func(t *testing.T) {
		b.open(stall)
		// The scroll to the mark hides the detail, so it can take more than one move.
		got, want := "", "Play stood still for 1.5 s at frame 81 (uplink: Hob)"
		for tries := 0; tries < 50 && !strings.Contains(got, want); tries++ {
			b.pointAt("rect.stall")
			got = b.evaluate(`document.querySelector("#tip:not([hidden])")?.textContent`)
		}
		if !strings.Contains(got, want) {
			t.Errorf("the detail is %q", got)
		}
	})

	run("the keyboard reaches marks and zooms", func(t *testing.T) {
		b.open(stall)
		press := func(keys ...string) {
			for _, key := range keys {
				b.call("Input.dispatchKeyEvent", params{Type: "keyDown", Key: key})
			}
		}
		const width = `document.querySelector("rect.stall").getBoundingClientRect().width`
		b.evaluate(`window.before = ` + width + `, document.querySelector(".timeline [tabindex]").focus()`)
		press("ArrowDown", "ArrowDown", "ArrowDown", "+", "+")
		if got := b.evaluate(`document.activeElement.closest(".lane").querySelector(".label").textContent`); got != "Hob" {
			t.Errorf("the focus is on the lane of %q", got)
		}
		if got := b.evaluate(`Math.round(` + width + ` / before) + " " + document.documentElement.scrollWidth`); got != fmt.Sprint(4, phoneWidth) || len(b.errors) > 0 {
			t.Errorf("the zoom and the page's width are %s, with errors %q", got, b.errors)
		}
	})

	run("a long table can be filtered", func(t *testing.T) {
		c, r := manySessions(t, 100)
		b.open(render(t, c, r, false))
		got := b.evaluate(`(box => {
			box.value = "lockstep.STALL";
			box.dispatchEvent(new Event("input"));
			return document.querySelectorAll("#others tbody tr:not([hidden])").length;
		})(document.querySelector("#others input"))`)
		if got != "45" {
			t.Errorf("%s rows are left of the 45 stalled matches without charts", got)
		}
	})

	run("links work without scripts", func(t *testing.T) {
		b.call("Emulation.setScriptExecutionDisabled", params{Value: true})
		defer b.call("Emulation.setScriptExecutionDisabled", params{})
		b.open(stall)
		const shown = `[...document.querySelectorAll(".pin > p")].filter(e => e.offsetHeight > 0 && e.getBoundingClientRect().bottom < innerHeight).map(e => e.parentNode.id)`
		before := b.evaluate(shown)
		b.evaluate(`document.querySelector("#finding-3 a").click()`)
		if after := b.evaluate(shown); before != "" || after != "mark-3" || b.evaluate(`document.querySelector("#tip")`) != "null" {
			t.Errorf("%q is highlighted before the click and %q after it, or the script ran", before, after)
		}
	})

	var served atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served.Add(1) }))
	defer server.Close()
	bad := `<img src="` + server.URL + `/pixel"><script>missing()</script>`

	run("the policy blocks what is slipped in", func(t *testing.T) {
		b.open(strings.Replace(stall, "<main>", "<main>"+bad, 1))
		errors := strings.Join(b.errors, "\n")
		if served.Load() != 0 || !strings.Contains(errors, "Content Security Policy") || strings.Contains(errors, "ReferenceError") {
			t.Errorf("%d requests arrived, with errors %q", served.Load(), errors)
		}
	})

	run("a bad page is caught", func(t *testing.T) {
		b.open("<!DOCTYPE html>" + bad)
		if served.Load() == 0 || !slices.Contains(b.requests, server.URL+"/pixel") || !strings.Contains(strings.Join(b.errors, "\n"), "ReferenceError") {
			t.Errorf("%d requests arrived; saw errors %q and requests %q", served.Load(), b.errors, b.requests)
		}
	})
}
