package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/internal/node/backup"
	"github.com/belfry/belfry/adapters/internal/node/datadir"
	"github.com/belfry/belfry/adapters/server"
)

type backupCommand struct {
	File string `arg:"" type:"path" help:"The file to write. An earlier backup there is replaced once the new one is whole."`
	remote
}

func (*backupCommand) Help() string { return help("", "belfry backup monday.belfry") }

func (c *backupCommand) Run(ctx context.Context, source *client.Client) error {
	if err := replaceable(c.File); err != nil {
		return fmt.Errorf("%s is in the way: %w", c.File, err)
	}
	partial, err := os.CreateTemp(filepath.Dir(c.File), filepath.Base(c.File)+".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	body, err := source.Backup(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	shown := startProgress("Backing up", 0, inBytes)
	kept := &failFirst{to: io.MultiWriter(partial, shown)}
	summary, err := backup.Check(io.TeeReader(body, kept))
	shown.stop()
	if kept.err != nil {
		err = kept.err // the fault is this disk's, not the backup's
	}
	if err = errors.Join(err, ctx.Err(), partial.Sync(), partial.Close()); err == nil {
		err = datadir.Replace(partial.Name(), c.File)
	}
	if err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	return c.show(summary, func() {
		say("Backed up %s as of %s to %s (%s).", counted(summary.Tasks, "task"), when(summary.Taken), c.File, inBytes(shown.done.Load()))
		say("The secret key is not in it. Keep a copy of %s somewhere else: without it, secrets must be saved again after a restore.",
			datadir.KeyFile)
		say("Nor is the admin token. Task definitions, output and password hashes are, so guard the file.")
	})
}

// failFirst remembers the error of a write.
type failFirst struct {
	to  io.Writer
	err error
}

func (f *failFirst) Write(data []byte) (n int, err error) {
	n, f.err = f.to.Write(data)
	return n, f.err
}

// replaceable keeps a mistyped name from destroying another kind of file.
func replaceable(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a plain file")
	case info.Size() == 0:
		return nil
	}
	old, err := os.Open(path)
	if err != nil {
		return err
	}
	defer old.Close()
	return backup.Sniff(old)
}

type restoreCommand struct {
	File string `arg:"" type:"existingfile" help:"The backup."`
	server.Store
	SecretKey string `placeholder:"TEXT" help:"The secret key of the server that was backed up. It is checked, and saved as secret.key."`
	Reason    string `placeholder:"TEXT" help:"Why you restore, for the audit log."`
	printer
}

func (*restoreCommand) Help() string {
	return help("The restored server starts no run until 'belfry release'.", "belfry restore monday.belfry --data-dir /var/lib/belfry")
}

func (c *restoreCommand) Run(ctx context.Context) error {
	file, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	shown := startProgress("Checking, then restoring", info.Size(), inBytes)
	done, err := c.Restore(ctx, tracked{file, shown}, c.SecretKey, c.Reason)
	shown.stop()
	if err != nil {
		return fmt.Errorf("restore %s: %w", c.File, err)
	}
	return c.show(done, func() {
		say("Restored %s as of %s.", counted(done.Tasks, "task"), when(done.Taken))
		key := filepath.Join(done.DataDir, datadir.KeyFile)
		if done.HasKey {
			say("The secret key is the right one, and is in %s.", key)
		} else {
			say("The backup does not hold the secret key. Copy the old %s to %s, or give it to serve as --secret-key.", datadir.KeyFile, key)
			say("If it is lost, start once with --replace-secret-key; %s must then be saved again.", counted(done.Secrets, "secret"))
		}
		say("The admin token is not restored: serve makes one unless it is given one. Passwords and API keys are as they were then.")
		say("No run starts until an admin runs 'belfry release run' or 'belfry release skip'.")
	})
}

type releaseCommand struct {
	Missed string `arg:"" name:"run|skip" enum:"run,skip" help:"What becomes of the times since the backup: run applies each task's catch_up to them, skip records them as skipped."`
	remote
}

func (*releaseCommand) Help() string { return help("", "belfry release skip", "belfry release run") }

func (c *releaseCommand) Run(ctx context.Context, restored *client.Client) error {
	choice := api.Release{Missed: c.Missed}
	if err := restored.Release(ctx, choice); err != nil {
		return err
	}
	return c.show(choice, func() {
		say("Released. The times since the backup %s.",
			map[string]string{"run": "run as each task's catch_up says", "skip": "are recorded as skipped"}[c.Missed])
	})
}
