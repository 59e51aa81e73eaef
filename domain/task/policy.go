package task

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule/syntax"
)

// Defaults and bounds of the policies.
const (
	defaultRequestTimeout  = 30 * time.Second
	defaultRequestAttempts = 5
	defaultBackoff         = 10 * time.Second
	defaultMaxBackoff      = time.Hour
	maxAttempts            = 100
	maxLostRetries         = 3
	// maxRetryAfter keeps a receiver from parking a run for good.
	maxRetryAfter = 24 * time.Hour

	// LateAfter is how long after its time a run that has not started is late.
	LateAfter = 60 * time.Second
)

var troubles = []Trouble{TroubleFailed, TroubleMissed, TroubleLost, TroubleLate}

// Policy is a Spec's policies, parsed and with their defaults filled in.
type Policy struct {
	Timeout, Backoff, MaxBackoff, Window, Jitter time.Duration

	MaxAttempts    int
	OnlyUnanswered bool
	OnLost         OnLost
	OnFailure      OnFailure
	Overlap        Overlap
	CatchUp        CatchUp

	NotifyURL string
	notifyOn  [4]bool // by place in troubles
}

// Notifies reports whether the task asks to be told of this trouble.
func (p *Policy) Notifies(of Trouble) bool {
	i := slices.Index(troubles, of)
	return i >= 0 && p.notifyOn[i]
}

func policyOf(s *Spec, class Class) (p Policy, err error) {
	p.MaxAttempts = 1
	if class == Requests {
		p.Timeout, p.MaxAttempts = defaultRequestTimeout, defaultRequestAttempts
	}
	var retry Retry
	if s.Retry != nil {
		retry = *s.Retry
	}
	if retry.MaxAttempts < 0 || retry.MaxAttempts > maxAttempts {
		return p, problem.Field("retry.max_attempts", "must be from 1 to %d", maxAttempts)
	}
	p.MaxAttempts, p.OnlyUnanswered = cmp.Or(int(retry.MaxAttempts), p.MaxAttempts), retry.OnlyUnanswered
	p.Backoff = defaultBackoff
	err = cmp.Or(
		readDuration("timeout", s.Timeout, &p.Timeout),
		readDuration("retry.backoff", retry.Backoff, &p.Backoff),
		readDuration("retry.max_backoff", retry.MaxBackoff, &p.MaxBackoff),
		readDuration("catch_up_window", s.CatchUpWindow, &p.Window),
		readDuration("jitter", s.Jitter, &p.Jitter),
		readChoice("on_lost", s.OnLost, &p.OnLost, LostRetry, LostFail),
		readChoice("on_failure", s.OnFailure, &p.OnFailure, FailureContinue, FailurePause, FailureStop),
		readChoice("overlap", s.Overlap, &p.Overlap, OverlapSkip, OverlapQueue, OverlapAllow, OverlapReplace),
		readChoice("catch_up", s.CatchUp, &p.CatchUp, CatchUpLatest, CatchUpAll, CatchUpNone),
		p.readNotify(s.Notify),
	)
	p.MaxBackoff = cmp.Or(p.MaxBackoff, max(defaultMaxBackoff, p.Backoff))
	return p, err
}

func (p *Policy) readNotify(n *Notify) error {
	if n == nil {
		return nil
	}
	p.NotifyURL = n.URL
	on := n.On
	if len(on) == 0 {
		on = troubles
	}
	for _, given := range on {
		var trouble Trouble
		if err := readChoice("notify.on", given, &trouble, troubles...); err != nil {
			return err
		}
		p.notifyOn[slices.Index(troubles, trouble)] = true
	}
	return nil
}

func readDuration(location, text string, into *time.Duration) error {
	if text == "" {
		return nil
	}
	d, err := syntax.ParseDuration(text)
	if err != nil || d < time.Millisecond {
		return problem.Field(location, "%q is not a duration above zero", text).Try("write it like 90s, 15m, 2h, 1d or PT10M")
	}
	*into = d
	return nil
}

// readChoice takes any letter case. The first choice is the default.
func readChoice[T ~string](location string, given T, into *T, choices ...T) error {
	for _, choice := range choices {
		if given == "" || strings.EqualFold(string(given), string(choice)) {
			*into = choice
			return nil
		}
	}
	return problem.Field(location, "%q is not one of %s", given, joinChoices(choices))
}

func joinChoices[T ~string](choices []T) string {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return strings.Join(names, ", ")
}

// NextAttempt says whether a run whose latest attempt did not succeed gets
// another, and after what wait. Lost attempts have an allowance of their own.
func (p *Policy) NextAttempt(r *Run, retryAfter time.Duration) (wait time.Duration, again bool) {
	var lost, failed int
	for _, a := range r.Attempts[r.Base:] {
		if a.Status == Lost {
			lost++
		} else {
			failed++
		}
	}
	last := r.Latest()
	if last.Status == Lost {
		return 0, p.OnLost == LostRetry && lost <= maxLostRetries
	}
	if failed >= p.MaxAttempts || p.OnlyUnanswered && last.StatusCode != 0 {
		return 0, false
	}
	wait = p.Backoff
	for ; failed > 1 && wait < p.MaxBackoff/2+1; failed-- {
		wait *= 2
	}
	if failed > 1 || wait > p.MaxBackoff {
		wait = p.MaxBackoff
	}
	// Jitter shortens a backoff and lengthens a Retry-After, so that neither bound is crossed.
	retryAfter = min(retryAfter, maxRetryAfter)
	return max(wait-retryJitter(r, wait), min(retryAfter+retryJitter(r, retryAfter), maxRetryAfter)), true
}

// retryJitter is up to a fifth of a wait, so that runs that failed together do
// not come back together. It depends only on the run's id and its attempt.
func retryJitter(r *Run, wait time.Duration) time.Duration {
	if wait <= 0 {
		return 0
	}
	sum := sha256.Sum256(binary.BigEndian.AppendUint32(r.ID[:], uint32(len(r.Attempts))))
	jitter, _ := bits.Mul64(binary.BigEndian.Uint64(sum[:]), uint64(wait/5))
	return time.Duration(jitter).Truncate(time.Millisecond)
}
