package cli

func (*backupCommand) Help() string { return help("", "belfry backup monday.belfry") }

func (*restoreCommand) Help() string {
	return help("The restored server starts no run until 'belfry release'.", "belfry restore monday.belfry --data-dir /var/lib/belfry")
}

func (*releaseCommand) Help() string { return help("", "belfry release skip", "belfry release run") }

func (*verifyCommand) Help() string {
	return help("", "belfry audit verify", `belfry audit verify --expect "$HEAD_HASH"`)
}

func (*rebuildCommand) Help() string { return help("", "belfry audit rebuild") }
