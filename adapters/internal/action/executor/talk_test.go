package executor

import (
	"context"
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/runqueue"
)

type fixedRunner action.Result

func (r fixedRunner) Run(context.Context, *action.Job) action.Result { return action.Result(r) }

func findingOf(t *testing.T, result action.Result) protocol.Result {
	spec, err := task.Read([]byte(`{"action": {"http": {"url": "https://example.com/"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	x := &Executor{cfg: Config{Runners: map[task.Kind]action.Runner{task.KindHTTP: fixedRunner(result)}}}
	return x.perform(t.Context(), &protocol.Grant{Ticket: protocol.Ticket{Attempt: math.MaxInt32}, Spec: spec})
}

func TestUpdatesFitAMessageAndLeaveNothingBehind(t *testing.T) {
	for _, unit := range []string{"", "a", "\x00", "<", "\xff ", "\u2028", "😀"} {
		long := strings.Repeat(unit, 1<<20)
		f := findingOf(t, action.Result{
			Outcome: action.TimedOut, Reason: long, Dir: long, Body: []byte(long),
			ExitCode: new(math.MinInt32), StatusCode: 999, BodySize: math.MaxInt64, RetryAfter: math.MaxInt64,
		})
		f.Ago = math.MaxInt64
		const results, tickets = 1300, 10_000
		box := outbox{offers: make([]*runqueue.Offer, 1)}
		for range results {
			box.results = append(box.results, result{f, findingSize(&f), time.Time{}})
		}
		for range tickets {
			box.claims, box.declined = append(box.claims, f.Ticket), append(box.declined, f.Ticket)
		}
		for gotResults, gotTickets := 0, 0; gotResults < results || gotTickets < 2*tickets; {
			out := box.next()
			if gotResults < results && len(out.results) == 0 || gotTickets < 2*tickets && len(out.claims)+len(out.declined) == 0 {
				t.Fatalf("%q: stuck after %d results and %d tickets", unit, gotResults, gotTickets)
			}
			gotResults, gotTickets = gotResults+len(out.results), gotTickets+len(out.claims)+len(out.declined)
			if len(out.offers) > 0 && gotTickets < 2*tickets {
				t.Fatal("an offer is acknowledged before its tickets are sent")
			}
			u := protocol.Update{Claims: out.claims, Declined: out.declined}
			for _, r := range out.results {
				u.Results = append(u.Results, r.Result)
			}
			if text, err := json.Marshal(u); err != nil || len(text) > updateBytes {
				t.Fatalf("%q: an update takes %d bytes, %v", unit, len(text), err)
			}
		}
		if len(box.offers) > 0 {
			t.Error("an offer is never acknowledged")
		}
	}
}

func TestShortenedTextFitsItsLimitInJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		limit := rapid.IntRange(3, 60).Draw(t, "limit")
		got := shorten(text, limit)
		if quoted, _ := json.Marshal(got); len(quoted)-2 > limit || !utf8.ValidString(got) {
			t.Fatalf("got %s", quoted)
		}
	})
}

func TestATimeoutSaysHowFarTheAnswerHadGot(t *testing.T) {
	f := findingOf(t, action.Result{Outcome: action.TimedOut, Reason: "half of it"})
	if f.Status != task.TimedOut || f.Reason.String() != "it was still going when its timeout of 30s passed: half of it" {
		t.Errorf("got %+v", f)
	}
}

func TestBodyIsCutByCharacters(t *testing.T) {
	if got := cut(strings.Repeat("é", keptBody+1)); got != strings.Repeat("é", keptBody) {
		t.Errorf("%d bytes are kept", len(got))
	}
	if got := cut("a\xffb"); got != "a\uFFFDb" {
		t.Errorf("got %q", got)
	}
}
