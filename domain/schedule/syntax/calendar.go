package syntax

import "time"

// CalendarSpec is a calendar of days off as it is stored.
type CalendarSpec struct {
	Dates     []string          `json:"dates" required:"false" doc:"Days off, such as 2031-12-25."`
	Working   []string          `json:"working,omitempty" doc:"Working days that the weekend or a recurring rule would have off."`
	Names     map[string]string `json:"names,omitempty" doc:"Names for those dates and working dates, by date."`
	Weekend   []string          `json:"weekend,omitzero" doc:"The weekdays that are off. Saturday and Sunday if left out; none if empty."`
	Recurring []RecurringDays   `json:"recurring,omitempty" doc:"Days off that repeat, such as the yearly events of an .ics file."`
}

// RecurringDays is a day off, or several in a row, that repeats.
type RecurringDays struct {
	Name   string   `json:"name,omitempty" doc:"What the days are called."`
	Start  string   `json:"start" doc:"The date from which the rule counts."`
	RRule  string   `json:"rrule" doc:"A rule that gives dates, such as FREQ=YEARLY;BYMONTH=11;BYDAY=4TH."`
	Days   int      `json:"days,omitempty" doc:"How many days each occurrence lasts; 1 if left out."`
	Shift  int      `json:"shift,omitempty" doc:"How many days after each date of the rule the days off begin. It may be negative."`
	Except []string `json:"except,omitempty" doc:"Dates of the rule that are left out."`
}

// Occurrence is one due time, for people.
type Occurrence struct {
	At    time.Time `json:"at" doc:"The due time, in UTC."`
	Local string    `json:"local" doc:"The same time in the schedule's zone."`
	Note  string    `json:"note,omitempty" doc:"Why a clock change or a day off affected this time."`
}
