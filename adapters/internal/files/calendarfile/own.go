package calendarfile

import (
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/schedule"
)

var ownFields = []string{"name", "version", "dates", "working", "names", "weekend", "recurring", "import"}

// isOwnFormat recognises a calendar as the API takes it. That is read strictly, so
// that a misspelt field is refused and not passed over as another program's.
func isOwnFormat(root *node) bool {
	if root.kind != '{' {
		return false
	}
	isOwn := func(c *node) bool { return slices.Contains(ownFields, c.key) }
	if dates := root.child("dates"); dates != nil && !dates.isScalar() {
		if dates.kind == '{' || slices.ContainsFunc(dates.children, func(c *node) bool { return !c.isScalar() }) {
			return false
		}
	}
	hasOwnList := slices.ContainsFunc(root.children, func(c *node) bool { return isOwn(c) && !c.isScalar() })
	for _, c := range root.children {
		// What decides the days, but is no list of dates, would be lost in any other reading.
		if strings.HasPrefix(fold(c.key), "weekend") && !c.hasDates || hasOwnList && !isOwn(c) && !c.isScalar() && markOf(c.key) == (mark{}) {
			return true
		}
	}
	return root.child("recurring") != nil || root.child("names") != nil ||
		!slices.ContainsFunc(root.children, func(c *node) bool { return !isOwn(c) })
}

// NamesWeekend reports whether a file says which weekdays are off, as only Belfry's own JSON can.
func NamesWeekend(data []byte) bool {
	var calendar api.Calendar
	return api.Decode(data, &calendar) == nil && calendar.Weekend != nil
}

func (r *reader) readOwn(text string) (api.Calendar, error) {
	var given api.Calendar
	if err := api.Decode([]byte(text), &given); err != nil {
		return given, err
	}
	if r.options.Weekend != nil {
		given.Weekend = r.options.Weekend
	}
	calendar, err := schedule.NewCalendar(given.CalendarSpec)
	if err != nil {
		return given, err
	}
	spec, o := calendar.Spec(), r.options
	if !o.DryRun && len(o.Include)+len(o.Exclude)+len(o.Working)+len(o.Region) == 0 {
		return api.Calendar{CalendarSpec: spec}, nil
	}
	list := func(dates []string, use api.DayUse) {
		for _, text := range dates {
			date, _ := time.Parse(time.DateOnly, text) // NewCalendar wrote it
			r.entries = append(r.entries, entry{where: text, title: spec.Names[text], spans: []span{{date, 1}}, mark: mark{use: use}})
		}
	}
	list(spec.Dates, api.DayOff)
	list(spec.Working, api.WorkingDay)
	for _, rule := range spec.Recurring {
		rules := []schedule.RecurringDays{rule}
		r.entries = append(r.entries, entry{where: "recurring", title: rule.Name, rules: rules, mark: mark{use: api.DayOff}})
	}
	if err := r.chooseRegions(); err != nil {
		return api.Calendar{}, err
	}
	return r.assemble(spec.Weekend)
}
