package ticktock

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/times"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/schedule/syntax"
)

// zoneLabel keeps the timezone as the client spelled it, such as PST.
const zoneLabel = "ticktock.timezone"

type tickTockTask struct {
	TaskID             string         `json:"taskId" format:"uuid"`
	FileName           string         `json:"fileName"`
	TaskType           string         `json:"taskType" enum:"RunOnce,Periodic,Personalized"`
	Start              string         `json:"startDateAndTime,omitempty" example:"Wed May 30 15:00:00 UTC 2035"`
	PeriodType         *string        `json:"periodType,omitempty"`
	Period             *int           `json:"period,omitempty"`
	End                string         `json:"endDateAndTime,omitempty"`
	TotalOccurrences   *int           `json:"totalOccurrences,omitempty"`
	CurrentOccurrences *int           `json:"currentOccurrences,omitempty" doc:"The runs that are left."`
	Timezone           *string        `json:"timezone,omitempty"`
	Exclusions         []tickTockDays `json:"exclusions,omitempty"`
	Schedulings        []tickTockDays `json:"schedulings,omitempty"`
}

func (h handlers) showTask(t *api.Task) tickTockTask {
	b, start, end := h.bodyOf(t)
	for i := range b.Exclusions {
		b.Exclusions[i].TaskID, b.Exclusions[i].ExclusionID = t.ID, entryID(t, exclusions, i)
	}
	for i := range b.Schedulings {
		b.Schedulings[i].TaskID, b.Schedulings[i].SchedulingID = t.ID, entryID(t, schedulings, i)
	}
	return tickTockTask{
		TaskID: t.ID, FileName: fileName(t.Action.Jar.Name), TaskType: *b.TaskType, Start: javaDate(start, h.zone), End: javaDate(end, h.zone),
		PeriodType: b.PeriodType, Period: b.Period, TotalOccurrences: b.Occurrences, CurrentOccurrences: t.RunsLeft,
		Timezone: b.Timezone, Exclusions: b.Exclusions, Schedulings: b.Schedulings,
	}
}

// entryID follows from the entry's place, so nothing need store it.
func entryID(t *api.Task, l dayList, i int) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendf(nil, "%s/%s/%d", t.ID, l.field, i)).String()
}

// bodyOf says a stored task's schedule in Tick-Tock's terms, as far as they go.
// One that they cannot hold, such as a cron line, is Personalized with no period.
func (h handlers) bodyOf(t *api.Task) (b tickTockBody, start, end time.Time) {
	s := t.Schedule
	zone, _ := schedule.ParseZone(s.Timezone) // it was checked when the task was saved
	if spelled, ok := javaZone(t.Labels[zoneLabel]); ok && spelled.String() == zone.String() {
		b.Timezone = new(t.Labels[zoneLabel])
	} else if zone.String() != h.zone.String() {
		b.Timezone = new(zone.String())
	}
	if from, err := times.ParseTime("start", cmp.Or(s.At, s.Start), zone); err == nil {
		start, b.Start = from, new(stored(from))
	}
	if s.End != "" {
		var precision time.Duration
		end, precision, _ = schedule.ParseTime(s.End, zone)
		if precision == 24*time.Hour {
			_, end, _ = times.ParseWindow("end", s.End, zone) // a bare date includes its day
		}
		b.End = new(stored(end))
	}
	b.PeriodType, b.Period = periodOf(syntax.WithoutISO(s.Every))
	b.Occurrences, b.Exclusions, b.Schedulings = unlessZero(int(s.Count)), exclusions.entries(s.Except), schedulings.entries(s.Only)
	switch {
	case s.At != "":
		b.TaskType = new(runOnce)
	case b.Period != nil && len(s.Only) == 0:
		b.TaskType = new(periodic)
	default:
		b.TaskType = new(personalized)
	}
	return b, start, end
}

func periodOf(every string) (periodType *string, period *int) {
	for name, unit := range units {
		if digits, ok := strings.CutSuffix(every, unit); ok {
			if n, err := strconv.Atoi(digits); err == nil {
				return &name, &n
			}
		}
	}
	// Such as 1h30m. Go has no unit of days, which would not be elapsed time.
	if d, err := time.ParseDuration(every); err == nil && d%time.Minute == 0 {
		return new("Minutely"), new(int(d / time.Minute))
	}
	return nil, nil
}
