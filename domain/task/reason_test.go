package task

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/domain/reason"
)

var (
	nine = At(time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC))
	ten  = nine.Add(time.Hour)
)

func kitchen(t time.Time) string { return t.Format(time.Kitchen) }

func TestReasonsAreStoredAndWorded(t *testing.T) {
	for _, c := range []struct {
		why             *Reason
		stored, wording string
	}{
		{FreeText("a <b> {at} %v"), `"a <b> {at} %v"`, "a <b> {at} %v"},
		{Because(reason.TaskDeleted), `{"c":"task_deleted"}`, "the task was deleted"},
		{&Reason{Code: "of_a_later_release"}, `{"c":"of_a_later_release"}`, "of_a_later_release"},
		{&Reason{Code: reason.Cancelled, User: "ana"}, `{"c":"cancelled","by":"ana"}`, "cancelled by ana"},
		{
			(&Pause{Since: nine, By: "{queue}", Reason: "until 2027-01-04T09:00:00Z {at}"}).Why(),
			`{"c":"task_paused","at":1799053200000000,"by":"{queue}","text":"until 2027-01-04T09:00:00Z {at}"}`,
			"{queue} paused the task at 9:00AM (until 2027-01-04T09:00:00Z {at})",
		},
		{
			&Reason{Code: reason.CatchUpNone, Cause: reason.DiskFull, At: nine, Until: ten},
			`{"c":"catch_up_none","cause":"disk_full","at":1799053200000000,"to":1799056800000000}`,
			"the server's disk was full from 9:00AM to 10:00AM, and catch_up is none",
		},
		{
			&Reason{Code: reason.Overloaded, Until: ten}, `{"c":"overloaded","to":1799056800000000}`,
			"the scheduler was suspended or overloaded until 10:00AM",
		},
		{
			&Reason{Code: reason.QueueRate, Queue: "mail", Rate: 0.5}, `{"c":"queue_rate","q":"mail","rate":0.5}`,
			"the queue mail is at its rate limit of 0.5 a second",
		},
		{
			&Reason{Code: reason.Timeout, Duration: time.Minute, Text: "no answer"}, `{"c":"timeout","duration":60000000000,"text":"no answer"}`,
			"it was still going when its timeout of 1m0s passed: no answer",
		},
	} {
		text, err := json.MarshalWithOption(Ending{Reason: c.why}, json.DisableHTMLEscape())
		if err != nil || string(text) != `{"reason":`+c.stored+`}` {
			t.Errorf("%s is stored as %s, %v", c.stored, text, err)
		}
		var back Ending
		if err := json.Unmarshal(text, &back); err != nil || *back.Reason != *c.why {
			t.Errorf("%s is read as %#v, %v", text, back.Reason, err)
		}
		e := c.why.Explain()
		if got := e.LocalReason(kitchen); got != c.wording || e.ReasonCode != c.why.Code {
			t.Errorf("%s is worded %q, with the code %q", text, got, e.ReasonCode)
		}
		if inUTC := e.LocalReason(func(t time.Time) string { return t.Format(time.RFC3339) }); inUTC != e.Reason {
			t.Errorf("the parts make %q, but the reason is %q", inUTC, e.Reason)
		}
	}
}

func TestASentenceKeepsItsTimesAndItsLastCause(t *testing.T) {
	late := Explainf("%v: late because %v", nine, (&Reason{Code: reason.ServerDown, At: nine, Until: ten}).ExplainPast())
	for _, c := range []struct {
		got  Explanation
		rest string
		code reason.Code
	}{
		{Explainf("%v, %v times.", late, 2), ", 2 times.", reason.ServerDown},
		{Explainf("%v; %v", late, FreeText("100%v")), "; 100%v", ""},
		{Explainf("%v; %v", late, &Reason{Code: reason.Backoff, At: ten}), "; its next attempt is at 10:00AM", reason.Backoff},
	} {
		got := c.got.LocalReason(kitchen)
		if got != "9:00AM: late because the server was down from 9:00AM to 10:00AM"+c.rest || c.got.ReasonCode != c.code {
			t.Errorf("got %q, with the code %q", got, c.got.ReasonCode)
		}
	}
}

func TestEveryCodeIsDocumentedAndNamesKnownArguments(t *testing.T) {
	docs, err := os.ReadFile("../../docs/runs.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(docs), "## Reasons")
	section, _, _ = strings.Cut(section, "\n## ")
	onlyCauses := []reason.Code{reason.PreviousRun, reason.ManualRun, reason.BackfillRun}
	full := Reason{Cause: reason.ServerDown, At: nine, Until: ten, User: "ana", Queue: "mail", Text: "text"}
	for code, wording := range reason.Wordings {
		if !strings.Contains(section, "`"+string(code)+"`") && !slices.Contains(onlyCauses, code) {
			t.Errorf("docs/runs.md lacks %s", code)
		}
		for _, name := range regexp.MustCompile(`{(.*?)}`).FindAllStringSubmatch(wording.Present+wording.Past, -1) {
			if full.argument(name[1]) == "" {
				t.Errorf("%s names %s, which is no argument", code, name[0])
			}
		}
	}
}

func TestEveryReasonOfARunIsBounded(t *testing.T) {
	long := strings.Repeat("\x00", 50_000)
	why := &Reason{Code: reason.Cancelled, User: long, Queue: long, Text: long}
	for _, run := range []*Run{{Reason: why}, {Delay: why}, {Cancel: why}, {Attempts: []Attempt{{Ending: Ending{Reason: why}}}}} {
		if text, err := json.Marshal(run.Clipped()); err != nil || len(text) > 2000 || why.Text != long {
			t.Errorf("the run takes %d bytes, or the shared reason was changed: %v", len(text), err)
		}
	}
}

func TestAWaitForASlotAllocatesNothing(t *testing.T) {
	allocations := testing.AllocsPerRun(100, func() {
		run := Run{Delay: Because(reason.RequestSlots)}
		if _, err := run.Clipped().Delay.MarshalJSON(); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("it allocates %v times", allocations)
	}
}
