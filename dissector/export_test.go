package dissector

// NewThoroughAnalyzer returns an Analyzer that takes no shortcut for steady play.
func NewThoroughAnalyzer() *Analyzer {
	a := NewAnalyzer(Options{})
	a.env.Thorough = true
	return a
}
