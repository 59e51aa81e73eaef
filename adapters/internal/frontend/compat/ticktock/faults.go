package ticktock

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/compat"
	"github.com/belfry/belfry/adapters/internal/frontend/rest"
)

// code is the number in an errorCode.
type code int

// The codes of a task and a file. Those of exclusions and schedulings are in a dayList.
const (
	codeMisfit      code = 1
	codePatchMisfit code = 2
	codeTaskID      code = 3
	codeStartText   code = 4
	codeStartPast   code = 5
	codeNoFile      code = 6
	codeTaskType    code = 7
	codePeriodType  code = 8
	codePeriod      code = 9
	codeEndText     code = 10
	codeEndEarly    code = 11
	codeOccurrences code = 12
	codeTimezone    code = 13
	codeToDelete    code = 14
	codeUnknownID   code = 15
	codeNoFilePart  code = 36
	codeFileName    code = 37
	codeNotJar      code = 38
)

// fault is one of Tick-Tock's errors.
type fault struct {
	ErrorCode    string `json:"errorCode"`
	Message      string `json:"message"`
	Reason       string `json:"reason"`
	LocationType string `json:"locationType"`
	Location     string `json:"location"`
}

func newFault(c code, field, message string) fault {
	f := fault{fmt.Sprintf("error-%02d", c), message, "invalid", field, "body"}
	switch c {
	case codeNoFile:
		f.Reason = "notFound"
	case codeUnknownID:
		f.Location = "endpoint"
	}
	return f
}

func unknownID(what string) fault {
	return newFault(codeUnknownID, "id", "there is no "+what+" with this id")
}

// faults is all that is wrong with a body.
type faults []fault

func (f *faults) add(c code, field, message string) { *f = append(*f, newFault(c, field, message)) }

func (f faults) Error() string { return f[0].Message }

// badRequest answers with one fault, or a list of them.
func badRequest[T fault | faults](c *compat.Call, body T) error {
	return compat.AnswerWith(c, http.StatusBadRequest, body)
}

// shapeError is how Play reports JSON of the wrong shape, by the path of the key.
type shapeError struct {
	Status  string                  `json:"status"`
	Message map[string][]shapeFault `json:"message"`
}

type shapeFault struct {
	Msg  []string `json:"msg"`
	Args []string `json:"args"`
}

// refuse answers with what has no code of Tick-Tock's.
func refuse(c *compat.Call, p *api.Problem) {
	if p.Status != http.StatusBadRequest {
		rest.WriteProblem(c.Response, p)
		return
	}
	path := strings.TrimSuffix("obj."+p.Location, ".")
	_ = compat.AnswerWith(c, p.Status, shapeError{"Error:", map[string][]shapeFault{path: {{Msg: []string{p.Error()}}}}})
}
