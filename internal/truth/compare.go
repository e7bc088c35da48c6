package truth

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
)

type comparison struct{ differences []string }

func (c *comparison) differ(path string, want, got any) {
	c.differences = append(c.differences, fmt.Sprintf("%s: want %v, got %v", path, want, got))
}

func (c *comparison) report(want, got Answers) {
	switch {
	case want.Packets == nil:
	case got.Packets == nil:
		c.differ("packets", *want.Packets, nil)
	case *want.Packets != *got.Packets:
		c.differ("packets", *want.Packets, *got.Packets)
	}
	if len(want.Sessions) != len(got.Sessions) {
		c.differ("number of sessions", len(want.Sessions), len(got.Sessions))
		return
	}
	for i, session := range want.Sessions {
		path, plain := fmt.Sprint("sessions.", i), maps.Clone(session)
		c.findings(path+".findings", session, got.Sessions[i])
		for _, key := range []string{"findings", "has_findings", "quiet"} {
			delete(plain, key)
		}
		c.value(path, plain, got.Sessions[i])
	}
}

func (c *comparison) findings(path string, want, got Object) {
	required := sortedWords(want["has_findings"])
	var codes []string
	for _, item := range as[[]any](got["findings"]) {
		finding := as[Object](item)
		code := as[string](finding["code"])
		codes = append(codes, code)
		if want["quiet"] == true && finding["severity"] != "note" && !slices.Contains(required, code) {
			c.differ(path, "no false alarm", fmt.Sprintf("%s (%v)", code, finding["text"]))
		}
	}
	slices.Sort(codes)
	codes = slices.Compact(codes)
	if exact := want["findings"]; exact != nil && !slices.Equal(sortedWords(exact), codes) {
		c.differ(path, exact, codes)
	}
	for _, code := range required {
		if !slices.Contains(codes, code) {
			c.differ(path, code+" among them", codes)
		}
	}
}

func (c *comparison) value(path string, want, got any) {
	switch want := want.(type) {
	case Object:
		c.object(path, want, got)
	case []any:
		list := as[[]any](got)
		if len(list) != len(want) {
			c.differ(path, want, list)
			return
		}
		for i := range want {
			c.value(fmt.Sprint(path, ".", i), want[i], list[i])
		}
	case float64:
		if number, ok := got.(float64); !ok || math.Abs(number-want) > tolerance(path, want) {
			c.differ(path, want, got)
		}
	default:
		if want != got {
			c.differ(path, want, got)
		}
	}
}

func (c *comparison) object(path string, want Object, got any) {
	object, ok := got.(Object)
	switch {
	case strings.HasSuffix(path, ".messages"):
		counts := Object{}
		maps.Copy(counts, object)
		maps.DeleteFunc(counts, func(_ string, count any) bool { return count == 0.0 })
		if !reflect.DeepEqual(want, counts) {
			c.differ(path, want, counts)
		}
	case !ok:
		c.differ(path, want, got)
	default:
		for _, key := range slices.Sorted(maps.Keys(want)) {
			c.value(path+"."+key, want[key], object[key])
		}
	}
}

// tolerance is how far the number at path may be from the truth.
func tolerance(path string, want float64) float64 {
	switch {
	case strings.HasSuffix(path, ".max_rtt_ms"):
		return 5
	case strings.HasSuffix(path, ".ms") && strings.Contains(path, ".stalls."):
		return 200
	case strings.HasSuffix(path, ".lost") && strings.Contains(path, ".links.") && want != 0:
		return max(2, math.Floor(want/5))
	}
	return 0
}

func sortedWords(list any) (words []string) {
	for _, word := range as[[]any](list) {
		words = append(words, as[string](word))
	}
	slices.Sort(words)
	return words
}

// as gives the zero T for a value of another type, such as null.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}
