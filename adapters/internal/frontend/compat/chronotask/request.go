package chronotask

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/belfry/belfry/adapters/internal/frontend/compat"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

const (
	once     = "once"
	interval = "interval"
	// delayLabel keeps a one-shot's schedule_value, which its time alone does not tell.
	delayLabel = "chronotask.delay"
	maxSeconds = 200 * 365 * 24 * 60 * 60
)

var methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

type chronoNewJob struct {
	Name          string            `json:"name" doc:"Free text. It becomes the task's description."`
	URL           string            `json:"url"`
	Method        string            `json:"method,omitempty" doc:"GET (the default), POST, PUT, PATCH or DELETE, in any letter case."`
	Headers       map[string]scalar `json:"headers,omitempty"`
	Payload       json.RawMessage   `json:"payload,omitempty" doc:"An object or an array, sent as JSON unless the method is GET."`
	ScheduleType  string            `json:"schedule_type" enum:"once,interval"`
	ScheduleValue scalar            `json:"schedule_value" doc:"Seconds: the delay, or the wait after each run."`
	compat.Lenient
}

// scalar is a string, a number or a boolean, as JavaScript would make text of it.
type scalar string

func (s *scalar) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case '{', '[':
		return problem.New(problem.Invalid, "must be text or a number")
	case '"', 'n':
		return json.Unmarshal(text, (*string)(s))
	}
	*s = scalar(text)
	return nil
}

// Schema describes it to huma.
func (scalar) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}}}
}

func (j *chronoNewJob) spec(now time.Time) (spec task.Spec, err error) {
	call := &task.HTTPAction{
		URL: strings.TrimSpace(j.URL), Method: strings.ToUpper(cmp.Or(j.Method, http.MethodGet)),
		FollowRedirects: true, SuccessBelow: http.StatusBadRequest,
	}
	seconds, _ := strconv.ParseFloat(strings.TrimSpace(string(j.ScheduleValue)), 64) // zero is refused
	hasPayload := len(j.Payload) > 0 && string(j.Payload) != "null"
	switch {
	case strings.TrimSpace(j.Name) == "":
		return spec, problem.Field("name", "a job needs a name")
	case !slices.Contains(methods, call.Method):
		return spec, problem.Field("method", "must be one of %s", strings.Join(methods, ", "))
	case j.ScheduleType != once && j.ScheduleType != interval:
		return spec, problem.Field("schedule_type", "must be once or interval")
	case seconds != math.Trunc(seconds) || seconds < 1 || seconds > maxSeconds:
		return spec, problem.Field("schedule_value", "must be a whole number of seconds, above zero and within 200 years")
	case hasPayload && j.Payload[0] != '{' && j.Payload[0] != '[':
		return spec, problem.Field("payload", "must be an object or an array")
	}
	if hasPayload && call.Method != http.MethodGet {
		call.JSON = compat.Literal(j.Payload)
	}
	if len(j.Headers) > 0 {
		call.Headers = task.Headers{}
		for name, value := range j.Headers {
			call.Headers[name] = string(value)
		}
	}
	// A request's default retries are ChronoTask's ladder: 5 attempts, from 10 s, doubling.
	spec = task.Spec{Description: j.Name, Action: task.Action{HTTP: call}}
	value := strconv.FormatInt(int64(seconds), 10)
	if j.ScheduleType == once {
		spec.Schedule.At, spec.Labels = instant(now.Add(time.Duration(seconds)*time.Second)), task.Labels{delayLabel: value}
	} else {
		spec.Schedule, spec.OnFailure = schedule.Spec{AfterFinish: value + "s"}, task.FailureStop
	}
	return spec, nil
}

func instant(t time.Time) string { return t.UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano) }
