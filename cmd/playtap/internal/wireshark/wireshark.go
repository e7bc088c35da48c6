// Package wireshark writes a Lua plug-in that shows the games' messages in Wireshark.
// Its fields are generated from the layouts. The Lua keeps to what versions 5.2 to 5.4 share.
package wireshark

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"playtap/cmd/playtap/internal/games"
)

var (
	//go:embed layouts.lua
	layoutsScript string
	//go:embed traffic.lua
	trafficScript string
)

// Plugin is the text of the plug-in.
func Plugin(version string) string {
	var out strings.Builder
	out.WriteString("-- Written by 'playtap wireshark'. Save it as playtap.lua in Wireshark's folder of personal Lua plugins.\n\n")
	fmt.Fprintf(&out, "set_plugin_info({ version = %s, description = \"Game messages, as playtap reads them\" })\n\n", quote(version))
	out.WriteString(layoutsScript)
	for _, game := range games.All() {
		if game, ok := game.(games.Dissectable); ok {
			writeGame(&out, game)
		}
	}
	out.WriteString("\n" + trafficScript)
	return out.String()
}

func writeGame(out *strings.Builder, game games.Dissectable) {
	dissector, title := game.Dissector(), game.Traits().Name
	fmt.Fprintf(out, "\ndo -- %s\n\nlocal game = define({\n", title)
	fmt.Fprintf(out, "\ttitle = %s,\n\tname_field = %s,\n", quote(title), quote(dissector.NameField))
	out.WriteString("\tprotocol_names = {\n")
	for i, protocol := range game.Protocols() {
		// Wireshark refuses a description that only repeats the name.
		description := title + " network protocol"
		if i > 0 {
			description = cmp.Or(game.Vocabulary().Protocols[protocol], description+", "+string(protocol))
		}
		fmt.Fprintf(out, "\t\t{ name = %s, description = %s },\n", quote(string(protocol)), quote(description))
	}
	out.WriteString("\t},\n")
	writeTable(out, "numbers", dissector.Numbers, func(n int64) string { return fmt.Sprint(n) })
	writeTable(out, "lists", dissector.Lists, func(words []string) string { return list(words, quote) })
	writeTable(out, "fields", declarations(dissector), (*declaration).lua)
	writeTable(out, "layouts", dissector.Layouts, layoutTable)
	fmt.Fprintf(out, "})\n\n%s\nend\n", dissector.Script)
}

func writeTable[T any](out *strings.Builder, name string, table map[string]T, lua func(T) string) {
	fmt.Fprintf(out, "\t%s = {\n", name)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		fmt.Fprintf(out, "\t\t[%s] = %s,\n", quote(key), lua(table[key]))
	}
	out.WriteString("\t},\n")
}

func list[T any](items []T, lua func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = lua(item)
	}
	return "{ " + strings.Join(texts, ", ") + " }"
}

// quote writes a Lua string. Go's escapes are not all Lua's.
func quote(text string) string {
	out := []byte{'"'}
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			out = fmt.Appendf(out, `\%03d`, b)
		} else {
			out = append(out, b)
		}
	}
	return string(out) + `"`
}
