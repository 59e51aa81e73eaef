package api

import "encoding/json"

// Backfill is a range of due times to run.
type Backfill struct {
	From  string `json:"from" doc:"The first time, included: RFC 3339, or a local time in the task's zone." example:"2027-03-01"`
	To    string `json:"to" doc:"The last time, included. A bare date includes that day." example:"2027-03-31"`
	Again bool   `json:"again,omitempty" doc:"Also run the times that have succeeded, or are on their way to run."`
}

// Backfilled answers a Backfill. Its Run is the first of those that were queued,
// and its id stands for them all. It is empty if nothing was left to run.
type Backfilled struct {
	Run
	BackfillCounts
}

// BackfillCounts says what became of the times in a backfill's range.
type BackfillCounts struct {
	Runs    int64 `json:"runs" doc:"How many times were queued."`
	LeftOut int64 `json:"left_out" doc:"How many were not, because they have succeeded or are on their way to run."`
}

// MarshalJSON leaves out an empty run.
func (b Backfilled) MarshalJSON() ([]byte, error) {
	if b.Runs == 0 {
		return json.Marshal(b.BackfillCounts)
	}
	type plain Backfilled
	return json.Marshal(plain(b))
}
