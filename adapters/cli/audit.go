package cli

type auditCommands struct {
	auditChecks
}
