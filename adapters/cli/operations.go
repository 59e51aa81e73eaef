package cli

// operationCommands is embedded in the root command.
type operationCommands struct{}

// auditChecks is embedded in the audit command.
type auditChecks struct{}
