package calendarfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/belfry/belfry/domain/problem"
)

// The choices that are no region of the file.
const (
	allRegions = "all"
	nationwide = "nationwide"
)

// scope limits an entry to some regions of one level, such as a column of countries or of states.
type scope struct {
	level   string
	regions []string
}

// scopeOf reads a list of regions. It has none if the text means everywhere.
func scopeOf(level, text string) scope {
	s := scope{level: level}
	for region := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",;|", r) }) {
		region = tidy(region)
		if everywhereWords.has(fold(region)) {
			return scope{level: level}
		}
		s.regions = append(s.regions, region)
	}
	return s
}

func (e *entry) regionsAt(level string) []string {
	for _, s := range e.scopes {
		if s.level == level {
			return s.regions
		}
	}
	return nil
}

// chooseRegions drops the entries of other regions than the chosen ones, and
// refuses a file that still holds the days of several.
func (r *reader) chooseRegions() error {
	chosen := map[string]bool{}
	for _, region := range r.options.Region {
		chosen[strings.ToLower(tidy(region))] = true
	}
	isChosen := func(region string) bool { return chosen[strings.ToLower(region)] }
	levels := regionsByLevel(r.entries)
	known := slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(levels))...))))
	for _, region := range r.options.Region {
		is := func(other string) bool { return strings.EqualFold(tidy(region), other) }
		switch {
		case is(allRegions) || is(nationwide) || slices.ContainsFunc(known, is):
		case len(known) == 0:
			return problem.Field("region", "the file names no regions").Try("leave region out")
		default:
			return problem.Field("region", "the file has no region %.60q", region).Try("it has %s", listed(known))
		}
	}
	var open []string
	for _, level := range slices.Sorted(maps.Keys(levels)) {
		if slices.ContainsFunc(levels[level], isChosen) {
			r.keepRegions(level, isChosen)
		} else {
			open = append(open, level)
		}
	}
	if chosen[allRegions] {
		return nil
	}
	return r.settleLevels(open, chosen[nationwide])
}

func (r *reader) keepRegions(level string, keep func(region string) bool) {
	r.entries = slices.DeleteFunc(r.entries, func(e entry) bool {
		regions := e.regionsAt(level)
		return regions != nil && !slices.ContainsFunc(regions, keep)
	})
}

// settleLevels deals with the levels at which nothing was chosen. They need no choice if all entries agree.
func (r *reader) settleLevels(levels []string, onlyNationwide bool) error {
	remaining := regionsByLevel(r.entries)
	// The level with the fewest regions is the widest, and the one to ask for first.
	slices.SortStableFunc(levels, func(a, b string) int { return len(remaining[a]) - len(remaining[b]) })
	for _, level := range levels {
		if !slices.ContainsFunc(r.entries, func(e entry) bool { return !slices.Equal(e.regionsAt(level), r.entries[0].regionsAt(level)) }) {
			continue
		}
		shared := slices.ContainsFunc(r.entries, func(e entry) bool { return e.regionsAt(level) == nil })
		if shared && onlyNationwide {
			r.keepRegions(level, func(string) bool { return false })
			continue
		}
		refusal := problem.Field("region", "the file's days differ by region: %s", listed(remaining[level]))
		if shared {
			return refusal.Try("set region to one or more of them, to nationwide for the days that have no region, or to all")
		}
		return refusal.Try("set region to one or more of them, or to all")
	}
	return nil
}

func regionsByLevel(entries []entry) map[string][]string {
	levels := map[string][]string{}
	for _, e := range entries {
		for _, s := range e.scopes {
			levels[s.level] = append(levels[s.level], s.regions...)
		}
	}
	for level, regions := range levels {
		slices.Sort(regions)
		levels[level] = slices.Compact(regions)
	}
	return levels
}
