package html

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"playtap/cmd/playtap/internal/games"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

const (
	// fullPace is the game's own, in frames a second.
	fullPace = 30
	// machineSteps is shared among the machines of a merge, which bounds the page's size.
	machineSteps = 2 * maxReadings
	// noticeable is the least share of waiting that hover detail names.
	noticeable = 0.05
	maxNamed   = 3
	// waitLevels is how many heights a bar of waiting can have. The template's box suits it.
	waitLevels = 20
)

// playCharts draws the pulses of one session.
type playCharts struct {
	views    []*view
	x        axis
	captures []report.Capture
	labels   []string // by player id
}

// waitChart has a row for each player, filled while others waited for its input.
type waitChart struct {
	Title, Note string
	X           axis
	Rows        []waitRow
	Columns     []span // hover detail
}

type waitRow struct{ Label, Share, Path string }

// newPlayCharts is nil for a session without pulses.
func newPlayCharts(c charted, x axis, captures []report.Capture) *playCharts {
	if len(c.views) == 0 {
		return nil
	}
	d := games.Describe(c.session)
	p := &playCharts{views: c.views, x: x, captures: captures}
	for id := range games.TraitsOf(c.session).MaxPlayers {
		label := d.Label(id)
		if owner := d.Owner(id, c.views[0].packet); owner != nil {
			label = owner.Label()
		}
		p.labels = append(p.labels, label)
	}
	return p
}

// machine names where a view was captured.
func (p *playCharts) machine(v *view) string {
	if v.capture == notMerged {
		return "Play"
	}
	capture := p.captures[v.capture]
	if capture.Owner == "" {
		return "In " + filepath.Base(capture.File)
	}
	return "At " + capture.Owner + "'s machine"
}

// style is that of the machine's player in the other plots, if each has a machine of its own.
func (p *playCharts) style(v *view, otherwise int) int {
	seen := map[int]bool{}
	for _, each := range p.views {
		if each.capture == notMerged || p.captures[each.capture].Player == nil || seen[*p.captures[each.capture].Player] {
			return otherwise
		}
		seen[*p.captures[each.capture].Player] = true
	}
	return *p.captures[v.capture].Player
}

// steps are at most limit.
func (p *playCharts) steps(views []*view, limit int) []reading {
	return gridOf(views, max(limit, 1)).combine(views)
}

func (p *playCharts) pace(strands []strand) *plot {
	g := gridOf(p.views, maxReadings)
	out := &plot{Title: "Pace of play", X: p.x, Columns: p.columns(p.views, maxColumns), Note: "The dashed line is the game's full pace. Resolution: " + prose.Duration(g.step) + "."}
	var lines []curve
	for i, v := range p.views[:min(len(p.views), maxSeries)] {
		lines = append(lines, curve{p.style(v, i), p.machine(v), g.resample(v), func(r *reading) mean { return r.pace }})
	}
	out.Y = newAxis("Frames a second", unit{size: 1}, 0, max(highest(lines), fullPace)*headroom, ySteps)
	out.Rules = []rule{{out.Y.at(fullPace), "goal", ""}}
	out.addCurves(lines, func(pace float64) string { return fmt.Sprintf("%.1f frames/s", pace) })
	out.explainFlats(strands)
	return out
}

// roundTrips is nil if none was measured.
func (p *playCharts) roundTrips() *plot {
	steps := gridOf(p.views, maxReadings).combine(p.views)
	var lines []curve
	for id, label := range p.labels {
		lines = append(lines, curve{id, label, steps, func(r *reading) mean { return r.player(id).rttMS }})
	}
	out := &plot{
		Title: "Round trips", X: p.x, Y: newAxis("To the nearest player", unit{"ms", 1}, 0, max(highest(lines), 1)*headroom, ySteps),
		Note: "Each line holds its last measurement. Only the lobby and requests for late input give one.",
	}
	out.addCurves(lines, func(ms float64) string { return prose.Seconds(ms / 1e3) })
	if len(out.Series) == 0 {
		return nil
	}
	return out
}

func (p *playCharts) waits() *waitChart {
	chart := p.waitChart(p.views, maxReadings, maxColumns)
	chart.Title = "Who was waited for"
	chart.Note = "A full bar means that someone lacked this player's input all the time. That is a measure, and no blame: the fault may lie with the one who waited."
	if len(p.views) > 1 {
		chart.Note += " Each bar is the median of what the machines saw."
	}
	return chart
}

// machines has the waits as each capture of a merge saw them.
func (p *playCharts) machines() (charts []*waitChart) {
	if len(p.views) == 1 {
		return nil
	}
	for _, v := range p.views {
		chart := p.waitChart([]*view{v}, machineSteps/len(p.views), 2*maxColumns/len(p.views))
		chart.Title = fmt.Sprintf("%s: %.1f frames/s, and who was waited for", p.machine(v), total(v.readings).pace.value())
		charts = append(charts, chart)
	}
	return charts
}

func total(steps []reading) (sum reading) {
	for i := range steps {
		sum.absorb(&steps[i], 1)
	}
	return sum
}

func (p *playCharts) waitChart(views []*view, maxSteps, maxTips int) *waitChart {
	chart := &waitChart{X: p.x, Columns: p.columns(views, maxTips)}
	steps := p.steps(views, maxSteps)
	for id, whole := range total(steps).players {
		if !whole.awaited.known() {
			continue
		}
		var path strings.Builder
		height := 0
		for i := range steps {
			if next := int(math.Round(steps[i].player(id).awaited.value() * waitLevels)); next != height {
				fmt.Fprintf(&path, "H%dV%d", p.x.atTime(steps[i].start).boxed(), waitLevels-next)
				height = next
			}
		}
		outline := fmt.Sprintf("M0 %d%sH%dV%[1]dz", waitLevels, &path, p.x.atTime(steps[len(steps)-1].end).boxed())
		chart.Rows = append(chart.Rows, waitRow{p.labels[id], share(whole.awaited.value()), outline})
	}
	return chart
}

func share(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }

// columns say how play went in each stretch of time.
func (p *playCharts) columns(views []*view, limit int) (columns []span) {
	for _, step := range p.steps(views, limit) {
		if step.pace.known() {
			tip := fmt.Sprintf("%s: %.1f frames/s%s", period(step.start, step.end), step.pace.value(), p.mostAwaited(step))
			columns = append(columns, p.x.span(step.start, step.end, tip))
		}
	}
	return columns
}

func (p *playCharts) mostAwaited(step reading) string {
	var ids []int
	for id, each := range step.players {
		if each.awaited.value() >= noticeable {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return ""
	}
	slices.SortStableFunc(ids, func(a, b int) int {
		return cmp.Compare(step.players[b].awaited.value(), step.players[a].awaited.value())
	})
	var names []string
	for _, id := range ids[:min(len(ids), maxNamed)] {
		names = append(names, p.labels[id]+" "+share(step.players[id].awaited.value()))
	}
	if len(ids) > maxNamed {
		names = append(names, prose.Count(len(ids)-maxNamed, "other"))
	}
	return "; waited for " + prose.List(names)
}
