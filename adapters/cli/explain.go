package cli

import (
	"crypto/x509"
	"errors"
	"regexp"
	"strings"

	"github.com/belfry/belfry/adapters/client"
)

// inCommands respells the next steps that the server gives in terms of REST.
var inCommands = strings.NewReplacer(
	"add owner=", "add --owner",
	"PUT /v1/calendars/{name}", "'belfry calendar set'",
	"PUT /v1/secrets/{name}", "'belfry secret set'",
	"check its spelling against /docs", "check its spelling and its indent",
)

var namedRoute = regexp.MustCompile(`PUT /v1/(jars|tasks)/[\w.:-]+`)

// explain words an error for someone at a command line.
func explain(err error) string {
	text := namedRoute.ReplaceAllStringFunc(inCommands.Replace(err.Error()), func(route string) string {
		if name, isJar := strings.CutPrefix(route, "PUT /v1/jars/"); isJar {
			return "'belfry jar upload FILE --name " + name + "'"
		}
		return "'belfry task edit' or 'belfry apply'"
	})
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		text += "; name the authority's certificate with --ca-cert or BELFRY_CA_CERT"
	} else if _, silent := errors.AsType[*client.Unreachable](err); silent {
		text += "; is the server running?"
	}
	return text
}
