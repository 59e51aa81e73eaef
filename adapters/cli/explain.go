package cli

import "strings"

// inCommands respells the next steps that the server gives in terms of REST.
var inCommands = strings.NewReplacer(
	"add owner=", "add --owner",
	"PUT /v1/calendars/{name}", "'belfry calendar set'",
	"PUT /v1/jars/{name}", "'belfry jar upload'",
	"PUT /v1/secrets/{name}", "'belfry secret set'",
)

func explain(err error) string { return inCommands.Replace(err.Error()) }
