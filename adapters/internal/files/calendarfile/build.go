package calendarfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/schedule"
)

// maxReported keeps a report within one NATS message, beside its calendar.
const maxReported = 1000

// dayNames holds the titles that fall on each date.
type dayNames map[time.Time][]string

// builder collects the days of the entries that are taken.
type builder struct {
	off, working dayNames
	recurring    []schedule.RecurringDays
	// days counts those that were added, with repeats, and rules likewise.
	days, rules int
}

func (r *reader) build() (api.Calendar, error) {
	if !slices.ContainsFunc(r.entries, func(e entry) bool { return e.mark != undated }) {
		return api.Calendar{}, invalid("the file holds no dates").Try("write each with its year, as in 2031-12-25")
	}
	if err := r.chooseRegions(); err != nil {
		return api.Calendar{}, err
	}
	for i := range r.entries {
		e := &r.entries[i]
		byTitle := titleMark(e.title)
		if e.mark == partOfADay && byTitle.use == api.WorkingDay {
			e.mark = byTitle // the hours are those of the office
		}
		e.mark = cmp.Or(e.mark, byTitle, mark{use: api.DayOff})
	}
	calendar, err := r.assemble(r.options.Weekend)
	if err == nil && !r.options.DryRun && len(calendar.Dates)+len(calendar.Recurring)+len(calendar.Working) == 0 {
		first := calendar.Import.Titles[0]
		err = invalid("the file gives no day off: of %q, for one, %s", first.Title, cmp.Or(first.Reason, "no day is left")).
			Try("a dry run lists the titles; set include to those that are days off").At("include")
	}
	return calendar, err
}

func (r *reader) assemble(weekend []string) (api.Calendar, error) {
	if err := r.chooseTitles(); err != nil {
		return api.Calendar{}, err
	}
	b := builder{off: dayNames{}, working: dayNames{}}
	for _, e := range r.entries {
		if e.use == api.LeftOut {
			continue
		}
		if err := b.add(e); err != nil {
			return api.Calendar{}, within(e.place(), err)
		}
		if strings.ContainsRune(e.title, utf8.RuneError) {
			r.note("some names have bytes that are not UTF-8, which were replaced")
		}
	}
	for _, date := range b.working.sorted() {
		if _, off := b.off[date]; off {
			r.note(fmt.Sprintf("%s is given both as a day off and as a working day, and is taken as a working day", dateText(date)))
			delete(b.off, date)
		}
	}
	calendar, err := schedule.NewCalendar(b.spec(weekend))
	if err != nil {
		return api.Calendar{}, err
	}
	return api.Calendar{CalendarSpec: calendar.Spec(), Import: r.report()}, nil
}

func (e *entry) place() string {
	if e.title == "" {
		return e.where
	}
	return fmt.Sprintf("%s (%.60q)", e.where, e.title)
}

func (b *builder) add(e entry) error {
	if e.err != nil {
		return e.err
	}
	into := b.off
	if e.use == api.WorkingDay {
		into = b.working
	}
	spans := slices.Clip(e.spans)
	for _, rule := range e.rules {
		b.rules++
		if b.rules > schedule.MaxRecurring {
			return schedule.CalendarTooLarge()
		}
		if e.use == api.WorkingDay { // a calendar lists these one by one
			more, err := spansOf(rule, time.Time{})
			if err != nil {
				return err
			}
			spans = append(spans, more...)
			continue
		}
		if _, err := schedule.RuleDates(rule, time.Unix(0, 0)); err != nil { // so that a refusal names the entry
			return err
		}
		rule.Name = e.title
		b.recurring = append(b.recurring, rule)
	}
	for _, s := range spans {
		b.days += s.days
		if s.days > schedule.MaxCalendarDates || b.days > maxValues || len(into) > schedule.MaxCalendarDates {
			return schedule.CalendarTooLarge()
		}
		for i := range s.days {
			into.add(s.first.AddDate(0, 0, i), e.title)
		}
	}
	return nil
}

// spansOf lists a rule's occurrences, up to a date or, if that is zero, to its end.
func spansOf(rule schedule.RecurringDays, through time.Time) ([]span, error) {
	dates, err := schedule.RuleDates(rule, through)
	spans := make([]span, len(dates))
	for i, date := range dates {
		spans[i] = span{date.AddDate(0, 0, rule.Shift), max(rule.Days, 1)}
	}
	return spans, err
}

func (d dayNames) add(date time.Time, title string) {
	const most = 3
	titles := d[date]
	if title != "" && len(titles) < most && !slices.Contains(titles, title) {
		titles = append(titles, title)
	}
	d[date] = titles
}

func (d dayNames) sorted() []time.Time { return slices.SortedFunc(maps.Keys(d), time.Time.Compare) }

func (b *builder) spec(weekend []string) schedule.CalendarSpec {
	spec := schedule.CalendarSpec{Weekend: weekend, Recurring: b.recurring, Names: map[string]string{}}
	list := func(days dayNames) (dates []string) {
		for date, titles := range days {
			dates = append(dates, dateText(date))
			// Sorted, so that the order of the rows makes no difference.
			spec.Names[dateText(date)] = tidy(strings.Join(slices.Sorted(slices.Values(titles)), "; "))
		}
		return dates
	}
	spec.Dates, spec.Working = list(b.off), list(b.working)
	return spec
}

func (r *reader) report() *api.CalendarReport {
	type key struct {
		title string
		mark
	}
	index := map[key]int{}
	titles := []api.ImportedTitle{}
	for _, e := range r.entries {
		k := key{e.shownTitle(), e.mark}
		if _, seen := index[k]; !seen {
			index[k], titles = len(titles), append(titles, api.ImportedTitle{Title: k.title, Use: e.use, Reason: e.reason})
		}
		e.countIn(&titles[index[k]])
	}
	order := []api.DayUse{api.LeftOut, api.WorkingDay, api.DayOff}
	slices.SortStableFunc(titles, func(a, b api.ImportedTitle) int {
		return cmp.Or(slices.Index(order, a.Use)-slices.Index(order, b.Use), cmp.Compare(a.First, b.First), cmp.Compare(a.Title, b.Title))
	})
	notes := r.notes
	if len(titles) > maxReported {
		notes = append(notes, fmt.Sprintf("the report lists %d of %d titles", maxReported, len(titles)))
	}
	return &api.CalendarReport{DryRun: r.options.DryRun, Titles: titles[:min(len(titles), maxReported)], Notes: notes}
}

func (e *entry) countIn(t *api.ImportedTitle) {
	cover := func(s span) {
		first := dateText(s.first)
		t.Days, t.First, t.Last = t.Days+s.days, min(cmp.Or(t.First, first), first), max(t.Last, dateText(s.last()))
	}
	for _, s := range e.spans {
		cover(s)
	}
	for _, rule := range e.rules {
		t.Repeats = true
		if start, err := time.Parse(time.DateOnly, rule.Start); err == nil {
			cover(span{start.AddDate(0, 0, rule.Shift), max(rule.Days, 1)})
		}
	}
}
