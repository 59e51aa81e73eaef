package dispatch

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/schedule/syntax"
	"github.com/belfry/belfry/domain/task"
)

var update = flag.Bool("update", false, "rewrite the expected lines of the scenarios")

// TestScenarios plays the stories in testdata. A line at the margin is a step,
// and the indented lines under it are what the log then says. "begin" starts a new story.
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			s := &story{t: t}
			for line := range strings.Lines(string(want)) {
				if !strings.HasPrefix(line, " ") {
					s.out.WriteString(line)
					s.step(strings.TrimSpace(line))
				}
			}
			if *update {
				if err := os.WriteFile(file, []byte(s.out.String()), 0o644); err != nil {
					t.Fatal(err)
				}
				return
			}
			got, wanted := strings.Split(s.out.String(), "\n"), strings.Split(string(want), "\n")
			for i := range min(len(got), len(wanted)) {
				if got[i] != wanted[i] {
					t.Fatalf("%s:%d\n got: %s\nwant: %s", file, i+1, got[i], wanted[i])
				}
			}
		})
	}
}

type story struct {
	*world
	t   *testing.T
	out strings.Builder
	day string
	// script holds how the next attempts go. The last entry repeats.
	script   []string
	names    map[uuid.UUID]string
	finished map[string]ledger.Placed
	quiet    bool
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (s *story) step(line string) {
	verb, rest, _ := strings.Cut(line, " ")
	name, arg, _ := strings.Cut(rest, " ")
	instant := func(text string) task.Instant { return task.At(must(time.Parse(time.RFC3339, text))) }
	switch verb {
	case "", "#":
		return
	case "begin":
		s.world, s.script = newWorld(s.t, 1, instant(rest).Time()), []string{"0s:succeeded"}
		s.names, s.finished, s.day = map[uuid.UUID]string{}, map[string]ledger.Placed{}, rest[:10]
		s.written, s.behave = s.tell, s.attempt
		s.boot()
	case "attempts":
		s.script = strings.Fields(rest)
	case "wait", "quietly":
		s.quiet = verb == "quietly"
		s.wait(must(syntax.ParseDuration(rest)))
		s.quiet = false
	case "clock":
		s.now = instant(rest)
	case "restart":
		s.boot()
	case "disk":
		s.stall = map[string]reason.Code{"full": reason.DiskFull}[rest]
	case "member":
		s.do(addMember())
	case "restore":
		s.restore(len(s.log))
		s.elapse(must(syntax.ParseDuration(rest)))
		s.boot()
	case "release":
		s.do(&ledger.Release{Skip: rest == "skip"})
	case "slots":
		s.self.Processes = must(strconv.Atoi(rest))
		s.self.Requests = s.self.Processes
	case "down":
		s.pulse()
		s.elapse(must(syntax.ParseDuration(rest)))
		s.boot()
	case "executor":
		s.mute, s.slow = rest == "mute", rest == "slow"
		s.self.Local = s.self.Local && rest != "remote"
	case "put":
		if c, err := s.put(name, arg); err != nil {
			s.say("refused: %v", err)
		} else {
			s.do(c)
		}
	case "pause", "resume", "delete", "run":
		s.do(control(ledger.Verb(verb), s.task(name), nil))
	case "backfill":
		from, to, _ := strings.Cut(arg, " ")
		t := s.task(name)
		count, last := must(s.state.PastScheduleOf(t)).Span(instant(from).Time(), instant(to).Time())
		c := control(ledger.Backfill, t, nil)
		c.Ranges = []ledger.Range{{Span: task.Span{From: instant(from), To: task.At(last)}, Count: count}}
		s.do(c)
	case "cancel":
		s.do(control(ledger.Cancel, s.task(name), s.task(name).Run(must(strconv.ParseUint(arg, 10, 64)))))
	case "retry":
		p := s.finished[name+"#"+arg]
		c := control(ledger.Retry, s.task(name), p.Event.Run)
		c.Record = p.Pos
		s.do(c)
	case "queue":
		c := &ledger.SaveQueue{Name: name}
		must(0, json.Unmarshal([]byte(arg), c))
		s.do(c)
	case "calendar":
		s.do(&ledger.SaveCalendar{Name: name, Spec: schedule.CalendarSpec{Dates: strings.Fields(arg)}})
	case "show":
		t := s.task(name)
		s.say("%s is %s, next %s", name, t.Status(), cmp.Or(s.brief(t.Due()), "never"))
		for _, r := range t.Open {
			s.say("%s is %s %s", s.title(t.ID, r), r.Status, s.d.waits(t, r))
		}
	default:
		s.t.Fatalf("unknown step %q", line)
	}
	s.settle()
}

func (s *story) pulse() {
	s.begin()
	s.batch.Start("pulse")
	s.commit()
}

func (s *story) do(c ledger.Command) {
	result := s.pass(c)
	for _, o := range append(result.Items, result.Outcome) {
		if o.Err != nil {
			s.say("refused: %v", o.Err)
		}
	}
}

// attempt reads the script's next entry: how long, the status, and maybe an HTTP status and a Retry-After.
func (s *story) attempt(protocol.Grant) (time.Duration, protocol.Result) {
	parts := append(strings.Split(s.script[0], ":"), "0", "0s")
	if len(s.script) > 1 {
		s.script = s.script[1:]
	}
	f := protocol.Result{Ending: task.Ending{Status: task.RunStatus(parts[1]), StatusCode: must(strconv.Atoi(parts[2]))}}
	f.RetryAfter, _ = time.ParseDuration(parts[3])
	return must(time.ParseDuration(parts[0])), f
}

// brief leaves out the date while it is the story's first.
func (s *story) brief(at task.Instant) string {
	if at == 0 {
		return ""
	}
	return strings.TrimPrefix(at.Time().Format("2006-01-02 15:04:05.999"), s.day+" ")
}

func (s *story) say(format string, args ...any) {
	if !s.quiet {
		text := strings.ReplaceAll(fmt.Sprintf(format, args...), s.day+"T", "")
		s.out.WriteString("    " + strings.TrimSuffix(strings.TrimSpace(text), ":") + "\n")
	}
}

func (s *story) title(id uuid.UUID, r *task.Run) string {
	title := fmt.Sprintf("%s#%d for %s", s.names[id], r.Serial, s.brief(r.At))
	if r.Count > 1 {
		title += fmt.Sprintf(" to %s (%d times)", s.brief(r.Until), r.Count)
	}
	if r.Trigger != task.OnSchedule {
		title += " [" + string(r.Trigger) + "]"
	}
	return title
}

func (s *story) tell(p ledger.Placed) {
	e, at := p.Event, s.brief(p.Event.Time)
	if e.Saved != nil {
		s.names[*e.Task] = e.Saved.Spec.Name()
	}
	switch r := e.Run; {
	case e.Type == ledger.NoticeSent:
		var body ledger.NoticeBody
		must(0, json.Unmarshal(e.Saved.Spec.Spec().Action.HTTP.JSON, &body))
		s.say("%s notice %v", at, body.Counts)
	case e.Type == ledger.ClockJumped:
		s.say("%s the clock jumped from %s", at, s.brief(e.Outage.From))
	case e.Task == nil || s.names[*e.Task] == "":
	case e.Type == ledger.TaskUpdated:
		s.say("%s %s is now version %d", at, s.names[*e.Task], e.Saved.Version)
	case e.Actor == "belfry":
		s.say("%s %s %s: %s", at, e.Type, s.names[*e.Task], e.Reason)
	case e.Type == ledger.RunStarted && r.Trigger == task.OnSchedule && r.Delay != nil && len(r.Attempts) == 1:
		s.say("%s %s starts late: %s", at, s.title(*e.Task, r), r.Delay.ExplainPast().Reason)
	case e.Type == ledger.Realigned:
		s.say("%s %s is next due at %s", at, s.names[*e.Task], s.brief(e.Clock.Next))
	case e.Type == ledger.RunStarted:
		s.say("%s %s starts attempt %d of version %d", at, s.title(*e.Task, r), len(r.Attempts), r.Latest().Version)
	case e.Type == ledger.RunRetrying:
		s.say("%s %s %s, again at %s", at, s.title(*e.Task, r), r.Latest().Status, s.brief(r.NotBefore))
	case e.Type == ledger.RunFinished:
		s.finished[fmt.Sprintf("%s#%d", s.names[*e.Task], r.Serial)] = p
		s.say("%s %s %s: %s", at, s.title(*e.Task, r), r.Status, r.Reason)
	}
}
