package api

import "time"

// Step is one line of the answer to a long request. The last has Result or Error.
type Step[T any] struct {
	Stage  string   `json:"stage,omitempty"`
	Done   uint64   `json:"done,omitempty"`
	Total  uint64   `json:"total,omitempty"`
	Result *T       `json:"result,omitempty"`
	Error  *Problem `json:"error,omitempty"`
}

// Verification is what a check of the history found.
type Verification struct {
	// Problems is empty when all is well.
	Problems []string `json:"problems"`
	// HeadHash covers every change up to the log's message HeadSeq.
	HeadSeq  uint64 `json:"head_seq"`
	HeadHash string `json:"head_hash"`
	// Changes counts those in the chain. Since is the time of the first, if earlier ones have expired.
	Changes int       `json:"changes"`
	Since   time.Time `json:"since,omitzero"`
	// The log was replayed after the message ReplayedAfter, up to Seq.
	ReplayedAfter uint64 `json:"replayed_after"`
	Seq           uint64 `json:"seq"`
	// Keys counts the tasks that match the KV bucket, and Moving those that changed during the check.
	Keys   int `json:"keys"`
	Moving int `json:"moving"`
}

// Rebuilt is the end of a rebuild of the projections.
type Rebuilt struct {
	Tasks int `json:"tasks"`
}
