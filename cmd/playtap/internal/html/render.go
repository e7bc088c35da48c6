package html

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"sync"

	"playtap/dissector/report"
	"playtap/internal/safe"
)

var (
	//go:embed assets/*.html
	templateFiles embed.FS
	//go:embed assets/page.css
	styleSheet string
	//go:embed assets/hover.js
	hoverScript string
	//go:embed assets/zoom.js
	zoomScript string
	//go:embed assets/keys.js
	keysScript string
	//go:embed assets/filter.js
	filterScript string

	script = hoverScript + zoomScript + keysScript + filterScript
)

// templates are parsed on first use, so that other commands do not pay for them.
var templates = sync.OnceValues(func() (*template.Template, error) {
	return template.New("page.html").Funcs(template.FuncMap{
		"safe":   safe.Text,
		"style":  func() template.CSS { return template.CSS(styleSheet) },
		"script": func() template.JS { return template.JS(script) },
		"policy": policy,
	}).ParseFS(templateFiles, "assets/*.html")
})

// policy forbids every request, and every style and script but our two. The one
// image is the empty icon, which stops a browser asking a web server for one.
func policy() string {
	return fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; base-uri 'none'; form-action 'none'",
		hashSource(styleSheet), hashSource(script))
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Write writes the page for the report of the analysis that fed the Collector.
// With all, no finding or table row is left out.
func (c *Collector) Write(out io.Writer, r *report.Report, all bool) error {
	return execute(out, "page.html", newPage(r, c.groups(r), all))
}

func execute[T any](out io.Writer, name string, content T) error {
	parsed, err := templates()
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 64<<10)
	if err := parsed.ExecuteTemplate(buffered, name, content); err != nil {
		return err
	}
	return buffered.Flush()
}
