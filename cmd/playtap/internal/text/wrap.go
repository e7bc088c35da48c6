package text

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

// Words that stay on the line of the number before them, or after them.
var (
	units  = strings.Fields("ms s min h days UTC B kB MB GB TB MiB B/s kB/s MB/s GB/s frames/s byte bytes input inputs times")
	labels = strings.Fields("frame packet session player level limit lag difficulty")
)

// Wrap breaks escaped text into lines of at most width columns. It keeps a number
// with its unit or label.
func Wrap(text string, width int) (lines []string) {
	line, used := "", 0
	for _, phrase := range phrases(text, width) {
		size := uniseg.StringWidth(phrase)
		if used > 0 && used+1+size > width {
			lines, line, used = append(lines, line), "", 0
		} else if used > 0 {
			line, used = line+" ", used+1
		}
		for size > width {
			head := prefix(phrase, width)
			if head == phrase {
				break
			}
			lines, phrase = append(lines, head), phrase[len(head):]
			size = uniseg.StringWidth(phrase)
		}
		line, used = line+phrase, used+size
	}
	return append(lines, line)
}

// phrases splits text where a line may end.
func phrases(text string, width int) (all []string) {
	previous := ""
	for word := range strings.SplitSeq(text, " ") {
		if last := len(all) - 1; belongTogether(previous, word) && uniseg.StringWidth(all[last]+" "+word) <= width {
			all[last] += " " + word
		} else {
			all = append(all, word)
		}
		previous = word
	}
	return all
}

func belongTogether(first, second string) bool {
	if first == "" || second == "" {
		return false
	}
	if isDigit(first[len(first)-1]) {
		return slices.Contains(units, strings.TrimRight(second, ".,;:)"))
	}
	return isDigit(second[0]) && slices.Contains(labels, strings.ToLower(first))
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
