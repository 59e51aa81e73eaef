package cli

import (
	"context"
	"fmt"

	"github.com/belfry/belfry/adapters/api"
)

// operationCommands is embedded in the root command.
type operationCommands struct {
	Backup  backupCommand  `cmd:"" help:"Copy a running server's data into one file."`
	Restore restoreCommand `cmd:"" help:"Put a backup into an empty data folder or cluster."`
	Release releaseCommand `cmd:"" help:"Let a restored server start runs."`
}

// auditChecks is embedded in the audit command.
type auditChecks struct {
	Verify  verifyCommand  `cmd:"" help:"Replay the history, check its hash chain, and compare it with the live state and the KV bucket."`
	Rebuild rebuildCommand `cmd:"" help:"Write the KV bucket anew."`
}

type releaseCommand struct {
	Missed string `arg:"" name:"run|skip" enum:"run,skip" help:"What becomes of the times since the backup: run applies each task's catch_up to them, skip records them as skipped."`
	remote
}

func (c *releaseCommand) Run(ctx context.Context) error {
	server, err := c.connect()
	choice := api.Release{Missed: c.Missed}
	if err == nil {
		err = server.Release(ctx, choice)
	}
	if err != nil {
		return err
	}
	return c.show(choice, func() {
		say("Released. The times since the backup %s.", map[string]string{"run": "run as each task's catch_up says", "skip": "are recorded as skipped"}[c.Missed])
	})
}

// stages shows the progress of one stage after another.
type stages struct{ current *progress }

func (s *stages) report(stage string, done, total uint64) {
	if s.current == nil || s.current.label != clean(stage) {
		s.stop()
		s.current = startProgress(stage, 0, inItems)
	}
	s.current.set(int64(done), int64(total))
}

func (s *stages) stop() {
	if s.current != nil {
		s.current.stop()
	}
}

type verifyCommand struct {
	Expect string `placeholder:"HASH" help:"A head hash from an earlier check. The history must still pass through it."`
	remote
}

func (c *verifyCommand) Run(ctx context.Context) error {
	server, err := c.connect()
	if err != nil {
		return err
	}
	var shown stages
	v, err := server.Verify(ctx, c.Expect, shown.report)
	if shown.stop(); err != nil {
		return err
	}
	err = c.show(v, func() {
		for _, found := range v.Problems {
			say("Problem: %s", found)
		}
		if len(v.Problems) == 0 {
			showSound(v)
		}
	})
	if err == nil && len(v.Problems) > 0 {
		return exitCode(exitFailed)
	}
	return err
}

func showSound(v api.Verification) {
	chain, replay, bucket := counted(v.Changes, "change"), "from the start", counted(v.Keys, "task")
	if !v.Since.IsZero() {
		chain += " since " + when(v.Since) + "; earlier ones have expired"
	}
	if v.ReplayedAfter != 0 {
		replay = fmt.Sprintf("from the snapshot at message %d", v.ReplayedAfter)
	}
	if v.Moving > 0 {
		bucket += fmt.Sprintf(", and %s that changed during the check", inItems(int64(v.Moving)))
	}
	say("The history is sound, and matches the live state and the KV bucket.")
	details("Hash chain", chain, "Replayed", fmt.Sprintf("%s to message %d", replay, v.Seq), "KV bucket", bucket, "Head hash", v.HeadHash)
	if v.HeadHash != "" {
		note("Keep the head hash elsewhere. --expect then shows that nothing up to now has been rewritten.")
	}
}

type rebuildCommand struct{ remote }

func (c *rebuildCommand) Run(ctx context.Context) error {
	server, err := c.connect()
	if err != nil {
		return err
	}
	var shown stages
	rebuilt, err := server.Rebuild(ctx, shown.report)
	if shown.stop(); err != nil {
		return err
	}
	return c.show(rebuilt, func() { say("Rebuilt the KV bucket, with %s.", counted(rebuilt.Tasks, "task")) })
}
