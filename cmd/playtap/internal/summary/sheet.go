package summary

import "playtap/dissector/report"

// Sheet is a verdict on many captures, with the tables behind it.
type Sheet struct {
	Verdict string
	Extent  string // says how much was read
	Worst   report.Severity
	Clean   bool // the verdict is "No problems", without reserve
	Tables  []Table
}
