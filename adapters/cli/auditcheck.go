package cli

import (
	"context"
	"fmt"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
)

type verifyCommand struct {
	Expect string `placeholder:"HASH" help:"A head hash from an earlier check. The history must still pass through it."`
	remote
}

func (*verifyCommand) Help() string {
	return help("", "belfry audit verify", `belfry audit verify --expect "$HEAD_HASH"`)
}

func (c *verifyCommand) Run(ctx context.Context, server *client.Client) error {
	var shown stages
	v, err := server.Verify(ctx, c.Expect, shown.report)
	shown.stop()
	if err != nil {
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

func (*rebuildCommand) Help() string { return help("", "belfry audit rebuild") }

func (c *rebuildCommand) Run(ctx context.Context, server *client.Client) error {
	var shown stages
	rebuilt, err := server.Rebuild(ctx, shown.report)
	shown.stop()
	if err != nil {
		return err
	}
	return c.show(rebuilt, func() { say("Rebuilt the KV bucket, with %s.", counted(rebuilt.Tasks, "task")) })
}
