package dispatch

import (
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

func TestANoticeGivesTheReasonInWordsAndAsACode(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC))
	w.behave = func(protocol.Grant) (time.Duration, protocol.Result) {
		why := &task.Reason{Code: reason.Timeout, Duration: time.Minute}
		return 0, protocol.Result{Ending: task.Ending{Status: task.TimedOut, Reason: why}}
	}
	var sent string
	w.written = func(p ledger.Placed) {
		if p.Event.Type == ledger.NoticeSent {
			sent = string(p.Event.Saved.Spec.Action().HTTP.JSON)
		}
	}
	w.boot()
	const notify = `"notify": {"url": "https://example.com/", "on": ["failed"]}`
	w.pass(must(w.put("a", `{"schedule": {"at": "2027-01-04"}, "retry": {"max_attempts": 1}, `+notify+`}`)))
	w.wait(2 * time.Second)
	if !strings.Contains(sent, `"reason":"it was still going when its timeout of 1m0s passed","reason_code":"timeout"`) {
		t.Errorf("the notice is %s", sent)
	}
}
