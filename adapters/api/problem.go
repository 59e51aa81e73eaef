package api

import (
	"net/http"

	"github.com/belfry/belfry/domain/problem"
)

// Problem is a refusal, as RFC 9457 describes.
type Problem struct {
	Title    string       `json:"title" doc:"The status in words."`
	Status   int          `json:"status" doc:"The HTTP status."`
	Code     problem.Code `json:"code" doc:"A name for the kind of refusal that never changes." example:"invalid"`
	Detail   string       `json:"detail" doc:"What is wrong."`
	Location string       `json:"location,omitempty" doc:"The field at fault." example:"schedule.cron"`
	Hint     string       `json:"hint,omitempty" doc:"What to do next."`
}

// ProblemOf renders any error in words that are true of every interface.
func ProblemOf(err error) *Problem {
	p := problem.From(err)
	status := p.Code.Status()
	return &Problem{http.StatusText(status), status, p.Code, p.Message, p.Location, p.Hint}
}

func (p *Problem) Error() string { return p.Unwrap().Error() }

// Unwrap lets errors.Is match a problem.Code.
func (p *Problem) Unwrap() error {
	return &problem.Error{Code: p.Code, Message: p.Detail, Location: p.Location, Hint: p.Hint}
}

// GetStatus is the HTTP status.
func (p *Problem) GetStatus() int { return p.Status }

// GetHeaders returns the headers that go with the status.
func (p *Problem) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusTooManyRequests, http.StatusInsufficientStorage:
		return http.Header{"Retry-After": {"15"}}
	case http.StatusServiceUnavailable:
		return http.Header{"Retry-After": {"1"}}
	}
	return nil
}

// ContentType is the media type of a problem.
func (*Problem) ContentType(string) string { return "application/problem+json" }
