package ticktock

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/belfry/belfry/adapters/internal/frontend/compat"
	"github.com/belfry/belfry/domain/schedule"
)

// tickTockDays is an exclusion or a scheduling. Each uses its own id and date.
type tickTockDays struct {
	ExclusionID    string  `json:"exclusionId,omitempty" readOnly:"true"`
	SchedulingID   string  `json:"schedulingId,omitempty" readOnly:"true"`
	TaskID         string  `json:"taskId,omitempty" readOnly:"true"`
	ExclusionDate  *string `json:"exclusionDate,omitempty" doc:"One day, in an exclusion. It stands alone."`
	SchedulingDate *string `json:"schedulingDate,omitempty" doc:"One day, in a scheduling. It stands alone."`
	Day            *int    `json:"day,omitempty" doc:"1 to 31."`
	DayOfWeek      *int    `json:"dayOfWeek,omitempty" doc:"1 is Sunday, and 7 is Saturday."`
	DayType        *string `json:"dayType,omitempty" enum:"Weekday,Weekend"`
	Month          *month  `json:"month,omitempty" doc:"0 is January, and 11 is December. Or a month's name."`
	Year           *int    `json:"year,omitempty"`
	Criteria       *string `json:"criteria,omitempty" enum:"First,Second,Third,Fourth,Last" doc:"Only that one of the matching days in the task's whole life."`
	compat.Lenient
}

// month is a number from zero, or a name.
type month struct{ schedule.Month }

// Schema describes it to huma.
func (month) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeInteger}, {Type: huma.TypeString}}}
}

// dayList is what sets exclusions and schedulings apart.
type dayList struct {
	field, dateField string
	// day is followed by the codes of dayOfWeek, dayType, month, year and criteria.
	mix, dateText, dateOutside, day code
	// excludes also allows month 12, as December.
	excludes bool
}

var (
	exclusions  = dayList{field: "exclusions", dateField: "exclusionDate", mix: 16, dateText: 17, dateOutside: 18, day: 19, excludes: true}
	schedulings = dayList{field: "schedulings", dateField: "schedulingDate", mix: 26, dateText: 28, dateOutside: 27, day: 29}

	dayFields = []string{"day", "dayOfWeek", "dayType", "month", "year", "criteria"}
	criteria  = []string{"First", "Second", "Third", "Fourth", "Last"}
	nths      = []schedule.Nth{"1", "2", "3", "4", "last"}
	weekdays  = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")
	months    = strings.Fields("january february march april may june july august september october november december")
)

// twelve is how an exclusion's month 12 is stored. Others are stored by name,
// so it reads back as it was sent.
const twelve schedule.Month = "12"

// window is a task's first and last day, as 2036-05-14.
type window struct{ first, last string }

// holds takes a day or a year.
func (w window) holds(date string) bool {
	return w.first[:len(date)] <= date && date <= w.last[:len(date)]
}

func (l dayList) date(e *tickTockDays) **string {
	if l.excludes {
		return &e.ExclusionDate
	}
	return &e.SchedulingDate
}

// rules translates a list, and adds what is wrong with it to found.
func (l dayList) rules(entries []tickTockDays, life window, zone *time.Location, found *faults) (rules []schedule.DayRule) {
	for i, e := range entries {
		place := " (entry " + strconv.Itoa(i+1) + ")"
		var rule schedule.DayRule
		date, picks := *l.date(&e), e.Day != nil || e.DayOfWeek != nil || e.DayType != nil || e.Month != nil || e.Year != nil
		if (date != nil) == picks || date != nil && e.Criteria != nil {
			found.add(l.mix, l.field,
				"give either "+l.dateField+" alone, or any of day, dayOfWeek, dayType, month and year, with or without criteria"+place)
		}
		if date != nil {
			var err error
			if rule.Date, err = readDay(*date, zone); err != nil {
				found.add(l.dateText, l.field+"/"+l.dateField, err.Error()+place)
			} else if !life.holds(rule.Date) {
				found.add(l.dateOutside, l.field+"/"+l.dateField, "must be from the start's day to the end's day"+place)
			}
		}
		for n, message := range l.fill(&rule, &e, life) {
			if message != "" {
				found.add(l.day+code(n), l.field+"/"+dayFields[n], message+place)
			}
		}
		rules = append(rules, rule)
	}
	return rules
}

// fill translates the dayFields, and says what is wrong with each.
func (l dayList) fill(rule *schedule.DayRule, e *tickTockDays, life window) [6]string {
	var badDay, badWeekday, badType, badMonth, badYear, badCriteria string
	if e.Year != nil {
		if y := *e.Year; y < 1000 || y > 9999 || !life.holds(strconv.Itoa(y)) {
			badYear = "must be from the start's year to the end's year"
		} else {
			rule.Year = schedule.Positive(y)
		}
	}
	longest := 31
	if e.Month != nil {
		index := monthIndex(e.Month.Month, 0)
		if l.excludes && e.Month.Month == twelve {
			index, rule.Month = 11, twelve
		}
		const leapYear = 2000
		first := time.Date(cmp.Or(int(rule.Year), leapYear), time.Month(index+1), 1, 0, 0, 0, 0, time.UTC)
		switch {
		case index < 0:
			badMonth = "must be from 0 (January) to 11 (December), or a month's name"
		case rule.Year != 0 && first.Format("2006-01") < life.first[:len("2006-01")]: // Tick-Tock holds only the year to the end
			badMonth = first.Format("January 2006") + " is before the start; months count from 0"
		default:
			rule.Month, longest = cmp.Or(rule.Month, schedule.Month(months[index])), first.AddDate(0, 1, -1).Day()
		}
	}
	if e.Day != nil {
		rule.Day = schedule.Positive(*e.Day)
		if *e.Day < 1 || *e.Day > longest {
			badDay = "must be from 1 to " + strconv.Itoa(longest)
			if longest < 31 {
				badDay += " in " + string(rule.Month) + "; months count from 0"
			}
		}
	}
	if e.DayOfWeek != nil {
		if n := *e.DayOfWeek; n < 1 || n > 7 {
			badWeekday = "must be from 1 (Sunday) to 7 (Saturday)"
		} else {
			rule.Weekday = weekdays[n-1]
		}
	}
	if e.DayType != nil {
		rule.DayType = strings.ToLower(*e.DayType)
		if weekend := *e.DayType == "Weekend"; !weekend && *e.DayType != "Weekday" {
			badType = "must be Weekday or Weekend"
		} else if rule.Weekday != "" && weekend != (*e.DayOfWeek == 1 || *e.DayOfWeek == 7) {
			badWeekday = "no " + rule.Weekday + " has the dayType " + *e.DayType
			badType = badWeekday
		}
	}
	if e.Criteria != nil {
		if i := slices.Index(criteria, *e.Criteria); i < 0 {
			badCriteria = "must be one of " + strings.Join(criteria, ", ")
		} else {
			rule.Nth = nths[i]
		}
	}
	return [...]string{badDay, badWeekday, badType, badMonth, badYear, badCriteria}
}

// monthIndex is from 0 to 11, or -1. january is the number that January has in the text.
func monthIndex(text schedule.Month, january int) int {
	n, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return nameIndex(months, string(text))
	}
	if n < january || n > january+11 {
		return -1
	}
	return n - january
}

// nameIndex takes any letter case, and the first three letters or more, as /v1 does.
func nameIndex(names []string, text string) int {
	text = strings.ToLower(strings.TrimSpace(text))
	return slices.IndexFunc(names, func(name string) bool { return len(text) >= 3 && strings.HasPrefix(name, text) })
}

// entries is the inverse of rules. It reads whatever /v1 accepts.
func (l dayList) entries(rules []schedule.DayRule) (entries []tickTockDays) {
	for _, r := range rules {
		e := tickTockDays{Day: unlessZero(int(r.Day)), Year: unlessZero(int(r.Year)), DayOfWeek: unlessZero(nameIndex(weekdays, r.Weekday) + 1)}
		if day, err := readDay(r.Date, time.UTC); err == nil {
			*l.date(&e) = &day
		}
		if dayType := strings.ToLower(r.DayType); strings.Contains(dayType, "weekend") {
			e.DayType = new("Weekend")
		} else if strings.Contains(dayType, "weekday") {
			e.DayType = new("Weekday")
		}
		if l.excludes && r.Month == twelve {
			e.Month = &month{twelve}
		} else if r.Month != "" {
			e.Month = &month{schedule.Month(strconv.Itoa(monthIndex(r.Month, 1)))}
		}
		if i := slices.Index(nths, schedule.Nth(strings.ToLower(strings.TrimSpace(string(r.Nth))))); i >= 0 {
			e.Criteria = new(criteria[i])
		}
		entries = append(entries, e)
	}
	return entries
}

func unlessZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
