// Package task describes one task and its runs: what users may write, and the
// pure rules that say which run may start and what follows an attempt.
package task
