package cli

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/belfry/belfry/adapters/server"
)

type serveCommand struct {
	server.Flags
}

func (*serveCommand) Help() string {
	return help("With no flags it keeps its data in your data folder and listens on loopback, where the other commands find it.",
		"belfry serve", "belfry serve --data-dir /var/lib/belfry --job-path /srv/reports:rw")
}

func (c *serveCommand) Run(ctx context.Context) error {
	logger := c.logger()
	s, err := server.Start(ctx, server.Config{Flags: c.Flags, Version: version(), Logger: logger})
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		logger.Info().Stringer("grace", c.StopGrace).Msg("stopping once running jobs have finished")
	case err = <-s.Failed():
	}
	s.Stop()
	return err
}

func (c *serveCommand) logger() zerolog.Logger {
	var out io.Writer = os.Stderr
	if terminal := isTerminal(os.Stderr); c.LogFormat == "text" || c.LogFormat == "auto" && terminal {
		out = zerolog.ConsoleWriter{Out: os.Stderr, NoColor: !terminal, TimeFormat: time.TimeOnly}
	}
	level, _ := zerolog.ParseLevel(c.LogLevel) // the flag is an enum
	return zerolog.New(out).Level(level).With().Timestamp().Logger()
}
