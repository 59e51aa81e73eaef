package cli

import (
	"crypto/x509"
	"errors"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/domain/problem"
)

// explain words an error for someone at a command line.
func explain(err error) string {
	text := err.Error()
	// The server words its refusals for us. This is for those that arise here, as from a task file.
	if refusal, ok := errors.AsType[*problem.Error](err); ok && refusal.Hint != "" {
		text = strings.Replace(text, refusal.Hint, api.ProblemVia(api.ViaCLI, refusal).Hint, 1)
	}
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		text += "; name the authority's certificate with --ca-cert or BELFRY_CA_CERT"
	} else if _, silent := errors.AsType[*client.Unreachable](err); silent {
		text += "; is the server running?"
	}
	return text
}
