package task

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/reason"
)

// Explanation is a reason as every interface shows it.
type Explanation struct {
	Reason      string       `json:"reason,omitempty" doc:"In words, what happened and why: a failure, a wait, a skip, or processes left behind."`
	ReasonCode  reason.Code  `json:"reason_code,omitempty" doc:"The stable name of the cause. An action's own message has none."`
	ReasonParts []ReasonPart `json:"reason_parts,omitempty" doc:"The reason in pieces, if it names a time."`
}

// ReasonPart is a piece of a reason.
type ReasonPart struct {
	Text string    `json:"text" doc:"The piece as it stands in the reason."`
	Time time.Time `json:"time,omitzero" required:"false" doc:"Set if the piece is a time."`
}

// LocalReason is the reason with its times as format writes them.
func (e Explanation) LocalReason(format func(time.Time) string) string {
	var text strings.Builder
	for _, part := range e.ReasonParts {
		if !part.Time.IsZero() {
			part.Text = format(part.Time)
		}
		text.WriteString(part.Text)
	}
	return cmp.Or(text.String(), e.Reason)
}

// Explain words the reason as it stands now.
func (r *Reason) Explain() Explanation {
	return r.explain(func(w reason.Wording) string { return w.Present })
}

// ExplainPast words a wait that is over, as a run's Delay is.
func (r *Reason) ExplainPast() Explanation {
	return r.explain(func(w reason.Wording) string { return w.Past })
}

func (r *Reason) String() string { return r.Explain().Reason }

func (r *Reason) explain(tense func(reason.Wording) string) (e Explanation) {
	if r == nil {
		return e
	}
	if wording, known := reason.Wordings[r.Code]; known {
		e.fill(tense(wording), r)
	} else {
		e.Reason = cmp.Or(r.Text, string(r.Code)) // free text, or a later release's code
	}
	e.ReasonCode = r.Code
	return e
}

// fill appends a wording with its arguments. They are never read as wording themselves.
func (e *Explanation) fill(wording string, r *Reason) {
	for wording != "" {
		text, rest, _ := strings.Cut(wording, "{")
		name, rest, _ := strings.Cut(rest, "}")
		e.addText(text)
		e.add(r.argument(name))
		wording = rest
	}
}

func (r *Reason) argument(name string) any {
	switch {
	case name == "at":
		return r.At
	case name == "user":
		return r.User
	case name == "queue":
		return r.Queue
	case name == "count":
		return r.Count
	case name == "rate":
		return r.Rate
	case name == "duration":
		return r.Duration
	case name == "cause":
		return (&Reason{Code: r.Cause, At: r.At, Until: r.Until}).ExplainPast()
	case name == "period" && r.Until != 0 && r.At != 0:
		return Explainf(" from %v to %v", r.At, r.Until)
	case name == "period" && r.Until != 0:
		return Explainf(" until %v", r.Until)
	case name == "note" && r.Text != "":
		return " (" + r.Text + ")"
	case name == "detail" && r.Text != "":
		return ": " + r.Text
	}
	return ""
}

// Explainf is Sprintf for a sentence whose verbs are all %v. It keeps the times of
// the Instants, Reasons and Explanations among its arguments, and the last code.
func Explainf(format string, args ...any) (e Explanation) {
	for _, arg := range args {
		text, rest, _ := strings.Cut(format, "%v")
		e.addText(text)
		e.add(arg)
		format = rest
	}
	e.addText(format)
	return e
}

func (e *Explanation) add(arg any) {
	switch arg := arg.(type) {
	case Instant:
		e.addPart(ReasonPart{Text: arg.String(), Time: arg.Time()})
	case *Reason:
		inner := arg.Explain()
		e.add(inner)
		e.ReasonCode = inner.ReasonCode // free text, too, displaces the code of a delay before it
	case Explanation:
		if arg.ReasonParts == nil {
			e.addText(arg.Reason)
		}
		for _, part := range arg.ReasonParts {
			e.addPart(part)
		}
		e.ReasonCode = cmp.Or(arg.ReasonCode, e.ReasonCode)
	default:
		e.addText(fmt.Sprint(arg))
	}
}

func (e *Explanation) addText(text string) { e.addPart(ReasonPart{Text: text}) }

func (e *Explanation) addPart(part ReasonPart) {
	switch last := len(e.ReasonParts) - 1; {
	case part.Text == "", part.Time.IsZero() && last < 0:
	case part.Time.IsZero() && e.ReasonParts[last].Time.IsZero():
		e.ReasonParts[last].Text += part.Text
	case last < 0 && e.Reason != "":
		e.ReasonParts = []ReasonPart{{Text: e.Reason}, part}
	default:
		e.ReasonParts = append(e.ReasonParts, part)
	}
	e.Reason += part.Text
}
