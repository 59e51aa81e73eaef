package task

import "github.com/belfry/belfry/domain/schedule/syntax"

// Spec is a task as its owner writes it. The tag verbatim marks free text, here
// and in the actions, whose outer blanks a form must keep.
type Spec struct {
	Name          string      `json:"name,omitempty" doc:"Unique for each owner: letters, digits and ._:-, at most 128, and not a UUID." example:"billing"`
	Description   string      `json:"description,omitempty" verbatim:"true" doc:"Free text for people."`
	Schedule      syntax.Spec `json:"schedule" doc:"When it is due."`
	Action        Action      `json:"action" doc:"What it does."`
	Timeout       string      `json:"timeout,omitempty" doc:"Ends an attempt after this long. 30s for a request, none for a process." example:"2h"`
	Retry         *Retry      `json:"retry,omitempty" doc:"What follows a failed attempt."`
	OnLost        OnLost      `json:"on_lost,omitempty" enum:"retry,fail" doc:"What follows an attempt whose result is unknown: retry (at most 3 times, the default) or fail."`
	OnFailure     OnFailure   `json:"on_failure,omitempty" enum:"continue,pause,stop" doc:"What happens to the task when a run has used up its attempts. continue by default."`
	Overlap       Overlap     `json:"overlap,omitempty" enum:"skip,queue,allow,replace" doc:"What a due time does while an earlier run is unfinished. skip by default."`
	CatchUp       CatchUp     `json:"catch_up,omitempty" enum:"latest,all,none" doc:"Which due times run after a gap in which nothing could start. latest by default."`
	CatchUpWindow string      `json:"catch_up_window,omitempty" doc:"Due times older than this are missed." example:"6h"`
	Jitter        string      `json:"jitter,omitempty" doc:"Delays each scheduled run by up to this long." example:"30s"`
	Notify        *Notify     `json:"notify,omitempty" doc:"Where to report trouble."`
	Queue         string      `json:"queue,omitempty" doc:"Picks the executors and the limits. default by default." example:"finance"`
	Labels        Labels      `json:"labels,omitempty" doc:"Names and values to filter by."`
}

// Redacted returns the Spec as an auditor sees it. No struct is copied whole,
// so a new field is hidden until it is named here.
func (s Spec) Redacted() Spec {
	when := &s.Schedule
	shown := Spec{
		Name: s.Name, Description: s.Description, Action: s.Action.redacted(), Timeout: s.Timeout,
		OnLost: s.OnLost, OnFailure: s.OnFailure, Overlap: s.Overlap, CatchUp: s.CatchUp, CatchUpWindow: s.CatchUpWindow,
		Jitter: s.Jitter, Queue: s.Queue, Labels: s.Labels,
		Schedule: syntax.Spec{
			At: when.At, Every: when.Every, AfterFinish: when.AfterFinish, Cron: when.Cron, Dialect: when.Dialect, RRule: when.RRule,
			Timezone: when.Timezone, Start: when.Start, End: when.End, Count: when.Count, Calendar: when.Calendar, Roll: when.Roll,
			Only: redactDays(when.Only), Except: redactDays(when.Except),
		},
	}
	if r := s.Retry; r != nil {
		shown.Retry = &Retry{MaxAttempts: r.MaxAttempts, Backoff: r.Backoff, MaxBackoff: r.MaxBackoff, OnlyUnanswered: r.OnlyUnanswered}
	}
	if n := s.Notify; n != nil {
		shown.Notify = &Notify{URL: originOf(n.URL), On: n.On}
	}
	return shown
}

func redactDays(rules []syntax.DayRule) (shown []syntax.DayRule) {
	for _, r := range rules {
		shown = append(shown, syntax.DayRule{
			Date: r.Date, Day: r.Day, Weekday: r.Weekday, DayType: r.DayType, Month: r.Month, Year: r.Year, Nth: r.Nth,
		})
	}
	return shown
}

// Labels holds label values by name.
type Labels map[string]string

// Retry is the ladder of further attempts. The wait doubles each time.
type Retry struct {
	MaxAttempts    syntax.Positive `json:"max_attempts,omitempty" doc:"All attempts, the first included; at most 100. 5 for a request, 1 for a process."`
	Backoff        string          `json:"backoff,omitempty" doc:"The first wait. 10s by default."`
	MaxBackoff     string          `json:"max_backoff,omitempty" doc:"The longest wait. 1h by default."`
	OnlyUnanswered bool            `json:"only_unanswered,omitempty" doc:"Do not retry a request that got any HTTP response."`
}

// Notify names an address that is told of trouble.
type Notify struct {
	URL string    `json:"url" doc:"Gets a POST with a JSON summary. It may hold ${secret:name}."`
	On  []Trouble `json:"on,omitempty" enum:"failed,missed,lost,late" doc:"All four by default."`
}

// Trouble is something that Notify can report.
type Trouble string

// OnLost says what follows an attempt whose result is unknown.
type OnLost string

// OnFailure says what a failed run does to its task.
type OnFailure string

// Overlap says what a due time does while an earlier run is unfinished.
type Overlap string

// CatchUp says which due times run after a gap.
type CatchUp string

// The values of the policies.
const (
	TroubleFailed Trouble = "failed"
	TroubleMissed Trouble = "missed"
	TroubleLost   Trouble = "lost"
	TroubleLate   Trouble = "late"

	LostRetry OnLost = "retry"
	LostFail  OnLost = "fail"

	FailureContinue OnFailure = "continue"
	FailurePause    OnFailure = "pause"
	FailureStop     OnFailure = "stop"

	OverlapSkip    Overlap = "skip"
	OverlapQueue   Overlap = "queue"
	OverlapAllow   Overlap = "allow"
	OverlapReplace Overlap = "replace"

	CatchUpLatest CatchUp = "latest"
	CatchUpAll    CatchUp = "all"
	CatchUpNone   CatchUp = "none"
)

// DefaultQueue is the queue of a task that names none.
const DefaultQueue = "default"
