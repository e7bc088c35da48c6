package postaltrack

import (
	"slices"
	"testing"

	"playtap/dissector/report"
)

func TestNamesThatLookTheSameAreToldApart(t *testing.T) {
	var r roster
	for id, name := range []string{"Hob", "Hobbes", "hob ", "Postmaster General", "Postmaster Junior", "Postman Patrick"} {
		p := &player{Player: report.Player{ID: id, Name: name}}
		r.tellApart(p)
		r.players = append(r.players, p)
	}
	var got []string
	for _, p := range r.players {
		got = append(got, p.Label())
	}
	want := []string{"#0 Hob", "Hobbes", "#2 hob ", "#3 Postmaster General", "#4 Postmaster Junior", "Postman Patrick"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
