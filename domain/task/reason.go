package task

import (
	"bytes"
	"time"

	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/domain/reason"
)

// Reason is why a run stands as it does: a code, and the arguments that its
// wording names. With no code it is free text, from a runner or from data of
// formats 1 and 2. Nil means none. Reasons are shared, and never changed in place.
// The stored names are short, since each event of a run repeats its reasons.
type Reason struct {
	Code reason.Code `json:"c"`
	// Cause is a clause within the wording. It takes the same arguments.
	Cause    reason.Code   `json:"cause,omitempty"`
	At       Instant       `json:"at,omitempty"`
	Until    Instant       `json:"to,omitempty"`
	User     string        `json:"by,omitempty"`
	Queue    string        `json:"q,omitempty"`
	Count    int           `json:"count,omitempty"`
	Rate     float64       `json:"rate,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	Text     string        `json:"text,omitempty"`
}

// bareReasons holds each code's reason without arguments, and its JSON. Most runs
// of a burst record a wait for a slot, which is thus made and written with no allocation.
var bareReasons = func() map[reason.Code]*bareReason {
	all := map[reason.Code]*bareReason{}
	for code := range reason.Wordings {
		all[code] = &bareReason{Reason{Code: code}, []byte(`{"c":"` + code + `"}`)}
	}
	return all
}()

type bareReason struct {
	reason  Reason
	encoded []byte
}

// Because returns the reason that is a code alone.
func Because(code reason.Code) *Reason { return &bareReasons[code].reason }

// FreeText returns the reason that is text alone, or nil for "".
func FreeText(text string) *Reason {
	if text == "" {
		return nil
	}
	return &Reason{Text: text}
}

// Is reports whether there is a reason, and it has the code.
func (r *Reason) Is(code reason.Code) bool { return r != nil && r.Code == code }

// Why is the pause as the reason for a run that it holds back or skips.
func (p *Pause) Why() *Reason {
	why := &Reason{Code: reason.TaskPaused, User: p.By, At: p.Since, Text: p.Reason}
	if p.Stopped {
		why.Code = reason.TaskStopped
	}
	return why
}

// reasonFields is a Reason without its JSON methods.
type reasonFields Reason

// MarshalJSON writes free text as a string, as every format has, and a code as an object.
func (r *Reason) MarshalJSON() ([]byte, error) {
	if bare := bareReasons[r.Code]; bare != nil && bare.reason == *r {
		return bare.encoded, nil
	}
	if r.Code == "" {
		return json.MarshalWithOption(&r.Text, json.DisableHTMLEscape())
	}
	return json.MarshalWithOption((*reasonFields)(r), json.DisableHTMLEscape())
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (r *Reason) UnmarshalJSON(text []byte) error {
	code := bytes.TrimSuffix(bytes.TrimPrefix(text, []byte(`{"c":"`)), []byte(`"}`))
	if bare := bareReasons[reason.Code(code)]; bare != nil {
		*r = bare.reason
		return nil
	}
	*r = Reason{}
	if text[0] == '"' {
		return json.Unmarshal(text, &r.Text)
	}
	return json.Unmarshal(text, (*reasonFields)(r))
}
