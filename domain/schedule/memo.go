package schedule

import (
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// memo is what a schedule knows beyond its spec. Its JSON is kept in the event
// log, so fields may be added but never changed.
type memo struct {
	// Last is the last time of each rule with a COUNT, RRULEs first. It is a wall
	// time, so that it follows new zone rules, or with a Z an instant.
	Last []string `json:"last,omitempty"`
	// Settled lists, by date, the originals that must not run where the present
	// calendar puts them, because they ran under an earlier one or are owed.
	Settled map[string]stretches `json:"settled,omitempty"`
	// Owed lists the instants of calendar edits that moved a time into the past.
	Owed []time.Time `json:"owed,omitempty"`
}

const wallLayout = "2006-01-02T15:04:05"

func (m *memo) owed() []time.Time {
	if m == nil {
		return nil
	}
	return m.Owed
}

func (m *memo) settledOn(day int64) stretches {
	if m == nil || len(m.Settled) == 0 {
		return nil
	}
	return m.Settled[dateText(day)]
}

// Memo is the text that [Load] needs beside the spec: the results of Compile's
// heavy work and what [Schedule.Rebase] carries over. It is usually empty.
func (s *Schedule) Memo() string {
	if s.plan == nil || s.plan.memo == nil {
		return ""
	}
	text, _ := json.Marshal(s.plan.memo) // only a year past 9999 could fail, and Rebase clamps
	return string(text)
}

func (c countedRule) lastText() string {
	if c.timing == byElapsed {
		return time.Unix(c.last, 0).UTC().Format(wallLayout) + "Z"
	}
	return time.Unix(c.lastWall, 0).UTC().Format(wallLayout)
}

func (p *plan) recall(text string, counted []countedRule) error {
	var lasts []string
	if text != "" {
		p.memo = &memo{}
		if err := json.Unmarshal([]byte(text), p.memo); err != nil {
			return err
		}
		lasts = p.memo.Last
	}
	if len(lasts) != len(counted) {
		return errors.New("it needs one last time for each COUNT")
	}
	for i, c := range counted {
		digits, isInstant := strings.CutSuffix(lasts[i], "Z")
		last, err := time.Parse(wallLayout, digits)
		switch {
		case err != nil:
			return err
		case isInstant:
			c.last = last.Unix()
		default:
			c.lastWall = last.Unix()
		}
	}
	return nil
}
