package ticktock

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/internal/frontend/compat"
	"github.com/belfry/belfry/domain/schedule"
)

// The task types.
const (
	runOnce      = "RunOnce"
	periodic     = "Periodic"
	personalized = "Personalized"
)

// units gives each periodType its unit in every.
var units = map[string]string{"Minutely": "m", "Hourly": "h", "Daily": "d", "Weekly": "w", "Monthly": "mo", "Yearly": "y"}

// tickTockBody is a task as a client sends it. Nil is absent.
type tickTockBody struct {
	TaskID      *string        `json:"taskId,omitempty" doc:"If given in a PUT or PATCH, a UUID. The path's id is kept."`
	FileName    *string        `json:"fileName,omitempty" doc:"An uploaded file. Required, except in a PATCH."`
	TaskType    *string        `json:"taskType,omitempty" enum:"RunOnce,Periodic,Personalized" doc:"Required, except in a PATCH."`
	Start       *string        `json:"startDateAndTime,omitempty" doc:"Such as 16/06/2035 15:00:00. Now by default."`
	PeriodType  *string        `json:"periodType,omitempty" enum:"Minutely,Hourly,Daily,Weekly,Monthly,Yearly"`
	Period      *int           `json:"period,omitempty" minimum:"1"`
	End         *string        `json:"endDateAndTime,omitempty" doc:"Included. A repeating task needs either this or occurrences."`
	Occurrences *int           `json:"occurrences,omitempty" minimum:"1"`
	Timezone    *string        `json:"timezone,omitempty" doc:"A Java zone id, such as Europe/Lisbon, PST or GMT+2."`
	Exclusions  []tickTockDays `json:"exclusions,omitempty"`
	Schedulings []tickTockDays `json:"schedulings,omitempty" doc:"For Personalized tasks."`
	ToDelete    []string       `json:"toDelete,omitempty" doc:"In a PATCH, the optional fields to remove."`
	compat.Lenient
}

// reading is the circumstances in which a body is read.
type reading struct {
	now time.Time
	// zone is the server's.
	zone *time.Location
	// misfit is the code for fields that do not go together.
	misfit code
	// started is the start that a PATCH finds, which may have passed.
	started time.Time
}

// schedule translates a body, and adds what is wrong with it to found. A missing
// start stays empty.
func (b *tickTockBody) schedule(r reading, found *faults) (s schedule.Spec) {
	if why := b.misfit(); why != "" {
		found.add(r.misfit, "taskType", why)
	}
	if t := *b.TaskType; t != runOnce && t != periodic && t != personalized {
		found.add(codeTaskType, "taskType", "must be RunOnce, Periodic or Personalized")
	}
	zone := r.zone
	if b.Timezone != nil {
		if given, ok := javaZone(*b.Timezone); ok {
			zone = given
		} else {
			found.add(codeTimezone, "timezone", "must be a Java zone id in its own letter case, such as Europe/Lisbon, PST or GMT+2")
		}
	}
	s.Timezone = zone.String()
	life := b.setWindow(&s, r, zone, found)
	if *b.TaskType == runOnce {
		s.At, s.Start = cmp.Or(s.Start, stored(r.now)), ""
	}
	if b.PeriodType != nil {
		s.Every = units[*b.PeriodType]
		if s.Every == "" {
			found.add(codePeriodType, "periodType", "must be one of "+strings.Join(slices.Sorted(maps.Keys(units)), ", "))
		}
	}
	if b.Period != nil {
		s.Every = strconv.Itoa(*b.Period) + s.Every
		if *b.Period < 1 {
			found.add(codePeriod, "period", "must be 1 or more")
		}
	}
	if b.Occurrences != nil {
		s.Count = schedule.Positive(*b.Occurrences)
		if s.Count < 1 {
			found.add(codeOccurrences, "occurrences", "must be 1 or more")
		}
	}
	s.Except = exclusions.rules(b.Exclusions, life, zone, found)
	s.Only = schedulings.rules(b.Schedulings, life, zone, found)
	return s
}

func (b *tickTockBody) misfit() string {
	switch t := *b.TaskType; {
	case t == runOnce:
		if b.PeriodType != nil || b.Period != nil || b.End != nil || b.Occurrences != nil || len(b.Exclusions)+len(b.Schedulings) > 0 {
			return "a RunOnce task takes only fileName, startDateAndTime and timezone"
		}
	case t != periodic && t != personalized:
		return "the fields fit no type of task"
	case b.PeriodType == nil || b.Period == nil:
		return "a " + t + " task needs periodType and period"
	case (b.End == nil) == (b.Occurrences == nil):
		return "a " + t + " task needs either endDateAndTime or occurrences, and not both"
	case (t == personalized) != (len(b.Schedulings) > 0):
		return "a Personalized task needs schedulings, and a Periodic one cannot have them"
	}
	return ""
}

func (b *tickTockBody) setWindow(s *schedule.Spec, r reading, zone *time.Location, found *faults) window {
	start := r.now.In(zone)
	if b.Start != nil {
		given, err := readInstant(*b.Start, zone)
		unchanged := !r.started.IsZero() && given.Unix() == r.started.Unix() // clients are shown whole seconds
		switch {
		case err != nil:
			found.add(codeStartText, "startDateAndTime", err.Error())
		case unchanged:
			start = r.started.In(zone)
		case !given.After(r.now):
			found.add(codeStartPast, "startDateAndTime", "must be in the future; leave it out to start now")
			fallthrough
		default:
			start = given
		}
		s.Start = stored(start)
	}
	life := window{start.Format(time.DateOnly), "9999-12-31"}
	if b.End != nil {
		switch end, err := readInstant(*b.End, zone); {
		case err != nil:
			found.add(codeEndText, "endDateAndTime", err.Error())
		case !end.After(start) || !end.After(r.now):
			found.add(codeEndEarly, "endDateAndTime", "must be after the start, and in the future")
		default:
			s.End, life.last = stored(end), end.Format(time.DateOnly)
		}
	}
	return life
}

// stored keeps the offset, so that a time which the clock shows twice stays the later one.
func stored(t time.Time) string { return t.Truncate(time.Microsecond).Format(time.RFC3339Nano) }

// apply merges a patch into the body of a stored task.
func (b *tickTockBody) apply(patch *tickTockBody, found *faults) {
	left := slices.Clone(patch.ToDelete)
	deletes := func(name string, set bool) bool {
		n := len(left)
		left = slices.DeleteFunc(left, func(other string) bool { return other == name })
		if len(left) < n && set {
			found.add(codeToDelete, "toDelete", name+" cannot be both set and deleted")
		}
		return len(left) < n
	}
	b.TaskType = cmp.Or(patch.TaskType, b.TaskType)
	merge(&b.Start, patch.Start, deletes("startDateAndTime", patch.Start != nil))
	merge(&b.PeriodType, patch.PeriodType, deletes("periodType", patch.PeriodType != nil))
	merge(&b.Period, patch.Period, deletes("period", patch.Period != nil))
	merge(&b.End, patch.End, deletes("endDateAndTime", patch.End != nil))
	merge(&b.Occurrences, patch.Occurrences, deletes("occurrences", patch.Occurrences != nil))
	merge(&b.Timezone, patch.Timezone, deletes("timezone", patch.Timezone != nil))
	if set := patch.Exclusions != nil; deletes("exclusions", set) || set {
		b.Exclusions = patch.Exclusions
	}
	if set := patch.Schedulings != nil; deletes("schedulings", set) || set {
		b.Schedulings = patch.Schedulings
	}
	if len(left) > 0 {
		found.add(codeToDelete, "toDelete", fmt.Sprintf("%.60q is not an optional field of a task", left[0]))
	}
}

func merge[T any](field **T, given *T, deleted bool) {
	if given != nil || deleted {
		*field = given
	}
}

// reschedules reports whether a patch touches the schedule.
func (b *tickTockBody) reschedules() bool {
	return cmp.Or(b.TaskType, b.Start, b.PeriodType, b.End, b.Timezone) != nil || cmp.Or(b.Period, b.Occurrences) != nil ||
		b.Exclusions != nil || b.Schedulings != nil || len(b.ToDelete) > 0
}
