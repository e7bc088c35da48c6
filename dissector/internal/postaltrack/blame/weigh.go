package blame

import (
	"slices"

	"playtap/dissector/report"
)

// weigh makes one verdict of the causes of a hold that are left.
func (e *evidence) weigh(left []verdict) verdict {
	v := e.view.weigh(left)
	gone := slices.ContainsFunc(left, func(other verdict) bool { return other.cause == report.CauseGone })
	agreed := !slices.ContainsFunc(left, func(other verdict) bool { return other.suspects != left[0].suspects })
	switch {
	case !gone, agreed && !v.certain:
	case !agreed && !e.atStart():
		return perhaps(report.CauseUnknown, v.suspects)
	case !agreed:
	case e.atStart():
		return perhaps(report.CauseBlocked, v.suspects)
	case e.outcome == unresolved && e.length < forGood:
		return perhaps(report.CauseUnknown, v.suspects)
	default:
		v.cause = report.CauseGone
	}
	return v
}

// weigh makes one verdict of the faults that are left.
func (view *view) weigh(left []verdict) verdict {
	if len(left) == 0 {
		return perhaps(report.CauseUnknown, view.players)
	}
	v := left[0]
	has := map[report.Cause]bool{}
	paths := 0
	for _, other := range left {
		v.certain = v.certain && other.suspects == left[0].suspects
		v.suspects |= other.suspects
		has[other.cause] = true
		if other.sender != nobody {
			paths++
		}
	}
	switch {
	case !v.certain:
		return perhaps(likeliest(left), v.suspects)
	case v.cause == report.CausePath && view.players.Len() == 2 && paths != 1:
		return perhaps(report.CauseLine, v.suspects)
	case v.cause == report.CausePath && paths > 1:
		return perhaps(report.CausePath, v.suspects)
	case v.cause == report.CausePath:
		return v
	case view.othersShareALine(v.suspects.First()):
		return perhaps(report.CauseLine, view.players)
	case has[report.CauseUplink] && has[report.CauseDownlink]:
		v.cause = report.CauseLine
	}
	return v
}

// likeliest prefers a player's own line, which fails far more often than the
// route between two players does.
func likeliest(left []verdict) report.Cause {
	for _, v := range left {
		if v.cause != report.CausePath {
			return report.CauseLine
		}
	}
	return report.CausePath
}

// othersShareALine reports whether everyone but P sits behind one router, whose
// failure would look just like P's.
func (v *view) othersShareALine(p int) bool { return v.sharing == v.players.Without(p) }

// narrow keeps those of the faults that the wires allow which the capture allows too.
// The wires are exact, so they decide where it allows none, or only another cause.
func narrow(exact, allowed []verdict) []verdict {
	for _, agree := range []func(a, b verdict) bool{
		func(a, b verdict) bool { return a == b },
		func(a, b verdict) bool { return a.suspects == b.suspects },
	} {
		left := slices.DeleteFunc(slices.Clone(exact), func(a verdict) bool {
			return !slices.ContainsFunc(allowed, func(b verdict) bool { return agree(a, b) })
		})
		if len(left) > 0 {
			return left
		}
	}
	return exact
}

// proves reports whether the wires bear out a certain verdict.
func (e *evidence) proves(v verdict) bool {
	return v.steady || slices.Contains(e.outage.faults(e.everyone()), v)
}

// lossyFault is the one fault, if there is one, that accounts for all steady loss.
func (view *view) lossyFault(loss *damage) verdict {
	v := view.weigh(loss.faults(view.players))
	v.steady = v.certain
	return v
}

// settles reports whether a verdict on steady loss decides an open one.
func (v verdict) settles(open verdict) bool {
	network := open.cause == report.CauseLine || open.cause == report.CausePath || open.cause == report.CauseUnknown
	return v.certain && network && v.suspects&open.suspects != 0
}
