package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/files/textfile"
)

// readText reads a file, or with "-" standard input. Bad bytes are replaced, so
// the caller checks the values that matter with textfile.Damaged.
func readText(file string, limit int64) (string, error) {
	in := os.Stdin
	if file != "-" {
		var err error
		if in, err = os.Open(file); err != nil {
			return "", err
		}
		defer in.Close()
	}
	data, err := io.ReadAll(io.LimitReader(in, limit+1))
	switch {
	case err != nil:
		return "", err
	case int64(len(data)) > limit:
		return "", fmt.Errorf("%s is larger than %s", source(file), inBytes(limit))
	}
	text := textfile.Decode(data)
	if before, _, found := strings.Cut(text, "\x00"); found {
		return "", fmt.Errorf("%s: line %d has a NUL byte, so it is not UTF-8 text; save the file as UTF-8",
			source(file), 1+strings.Count(before, "\n"))
	}
	return text, nil
}

func source(file string) string {
	if file == "-" {
		return "standard input"
	}
	return file
}

// readHidden reads a secret or a password: from a file if one is named, else
// from a prompt on a terminal, else from standard input. One last line break is
// dropped. A value that is being chosen is asked for twice.
func readHidden(ctx context.Context, what, file string, chosen bool) (string, error) {
	if file != "" || !isTerminal(os.Stdin) {
		text, err := readText(cmp.Or(file, "-"), api.MaxSecretSize+2)
		if line, ok := strings.CutSuffix(text, "\n"); ok {
			text = strings.TrimSuffix(line, "\r")
		}
		switch {
		case err != nil:
		case text == "":
			err = fmt.Errorf("%s holds no %s", source(cmp.Or(file, "-")), strings.ToLower(what))
		case textfile.Damaged(text):
			err = fmt.Errorf("%s is not UTF-8 text; save the file as UTF-8", source(cmp.Or(file, "-")))
		}
		return text, err
	}
	text, err := prompt(ctx, what)
	if err != nil || !chosen {
		return text, err
	}
	again, err := prompt(ctx, "Once more")
	if err == nil && again != text {
		err = errors.New("the two differ; nothing was changed")
	}
	return text, err
}

// prompt reads a line without showing it, and gives the terminal its echo back also on Ctrl-C.
func prompt(ctx context.Context, label string) (string, error) {
	in := int(os.Stdin.Fd())
	before, err := term.GetState(in)
	if err != nil {
		return "", err
	}
	fmt.Fprint(os.Stderr, label, ": ")
	defer fmt.Fprintln(os.Stderr)
	var text []byte
	read := make(chan error, 1)
	go func() {
		var err error
		text, err = term.ReadPassword(in)
		read <- err
	}()
	select {
	case err := <-read:
		return string(text), err
	case <-ctx.Done():
		return "", errors.Join(ctx.Err(), term.Restore(in, before))
	}
}
