package calendarfile

import (
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/problem"
)

// maxWildcards bounds the patterns that have to be tried on every title.
const maxWildcards = 100

// choice is the user's word on a title, or on a pattern of titles.
type choice struct {
	option, text string
	use          api.DayUse
	// parts is the text in lower case, split at each *.
	parts   []string
	matched bool
}

// chooseTitles lets the user's choices overrule the file's marks. A whole title
// beats a pattern, and a longer pattern a shorter one, so that "everything but" can be said.
func (r *reader) chooseTitles() error {
	var choices, patterns []*choice
	whole := map[string]*choice{}
	for _, list := range []struct {
		option string
		use    api.DayUse
		texts  []string
	}{
		{"include", api.DayOff, r.options.Include}, {"exclude", api.LeftOut, r.options.Exclude}, {"working", api.WorkingDay, r.options.Working},
	} {
		for _, text := range list.texts {
			key := strings.ToLower(tidy(text))
			if other := whole[key]; other != nil && other.use != list.use {
				return problem.Field(list.option, "%.80q is given for both %s and %s", text, other.option, list.option)
			} else if other != nil {
				continue
			}
			c := &choice{option: list.option, text: key, use: list.use, parts: strings.Split(key, "*")}
			whole[key], choices = c, append(choices, c)
			if len(c.parts) > 1 {
				patterns = append(patterns, c)
			}
		}
	}
	if len(patterns) > maxWildcards {
		return invalid("at most %d titles may have a *", maxWildcards)
	}
	for i := range r.entries {
		e := &r.entries[i]
		title := strings.ToLower(e.shownTitle())
		best := bestPattern(patterns, title)
		if c := whole[title]; c != nil {
			best, c.matched = c, true
		}
		// Choosing a title does not bring back the one year in which it was cancelled.
		if best != nil && e.mark != cancelled && e.mark != undated {
			e.mark = mark{best.use, "as you chose"}
		}
	}
	for _, c := range choices {
		if !c.matched {
			return problem.Field(c.option, "no entry has the title %.80q", c.text).Try("a dry run lists the titles; * stands for any text")
		}
	}
	return nil
}

func bestPattern(patterns []*choice, title string) (best *choice) {
	for _, c := range patterns {
		if !c.matches(title) {
			continue
		}
		c.matched = true
		if best == nil || len(c.text) > len(best.text) {
			best = c
		}
	}
	return best
}

func (c *choice) matches(title string) bool {
	last := len(c.parts) - 1
	rest, ok := strings.CutPrefix(title, c.parts[0])
	for _, part := range c.parts[1:last] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, c.parts[last])
}
