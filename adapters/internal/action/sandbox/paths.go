package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// mount is a host path that a job may use, at the same place as on the host.
type mount struct {
	// Path has no symbolic link in it.
	Path string
	// Alias is the name under which Path was asked for, which may be a link.
	Alias    string
	Writable bool
	// Remap lets a job under its own uid act as the path's owner.
	Remap bool
	// Optional is a grant that is skipped, not refused, where it cannot be given.
	Optional bool
}

func resolve(path string) (mount, error) {
	alias, err := filepath.Abs(path)
	if err != nil {
		return mount{}, err
	}
	target, err := filepath.EvalSymlinks(alias)
	return mount{Path: target, Alias: alias}, err
}

// within reports whether path is parent or lies under it.
func within(path, parent string) bool {
	rel, err := filepath.Rel(parent, path)
	return err == nil && filepath.IsLocal(rel)
}

func withinAny(path string, parents []string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool { return within(path, parent) })
}

func (s *Sandbox) readPaths(cfg Config) error {
	for _, path := range append([]string{cfg.DataDir, s.workDir}, cfg.Hide...) {
		if path == "" {
			continue
		}
		abs, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		s.hidden = append(s.hidden, abs)
	}
	hidden := s.hiddenNow()
	for _, value := range cfg.Paths {
		// People add :rw at the end of a suggested value, so it may come before or after.
		path, optional := strings.CutSuffix(strings.Replace(value, ":optional:rw", ":rw:optional", 1), ":optional")
		grant, err := parseGrant(path, hidden)
		grant.Optional = optional
		if err := s.addGrant(grant, value, err); err != nil {
			return err
		}
	}
	return nil
}

// addGrant keeps a grant that has no fault. A fault stops the server unless the grant is optional.
func (s *Sandbox) addGrant(grant mount, name string, fault error) error {
	if fault == nil {
		s.grants = append(s.grants, grant)
		return nil
	}
	fault = fmt.Errorf("--job-path %s: %w", name, fault)
	if !grant.Optional {
		return fault
	}
	s.skipped = append(s.skipped, fault)
	return nil
}

// Skipped says why each optional path that jobs do not get was left out.
func (s *Sandbox) Skipped() []error { return s.skipped }

// grantsNow leaves out the paths that have been removed, which must not fail the jobs that never use them.
func (s *Sandbox) grantsNow() []mount {
	return slices.DeleteFunc(slices.Clone(s.grants), func(g mount) bool {
		_, err := os.Lstat(g.Path)
		return errors.Is(err, os.ErrNotExist)
	})
}

func parseGrant(value string, hidden []string) (mount, error) {
	path, writable := strings.CutSuffix(value, ":rw")
	if !writable {
		path = strings.TrimSuffix(path, ":ro")
	}
	if path == "" {
		return mount{}, errors.New("give PATH or PATH:rw")
	}
	grant, err := resolve(path)
	switch {
	case err != nil:
		return mount{}, fmt.Errorf("give an existing PATH or PATH:rw: %w", err)
	case grant.Path == "/" || within(grant.Path, "/proc"):
		return mount{}, errors.New("this would undo the sandbox; grant the folders that jobs need, or use --sandbox off")
	case withinAny(grant.Path, hidden):
		return mount{}, errors.New("jobs may never see the data folder or the server's keys")
	}
	grant.Writable = writable
	return grant, nil
}

// hiddenNow resolves the hidden paths afresh, since renewing a certificate
// often points a link at a new file.
func (s *Sandbox) hiddenNow() []string {
	var paths []string
	for _, path := range s.hidden {
		if target, err := filepath.EvalSymlinks(path); err == nil && !withinAny(target, paths) {
			paths = append(paths, target)
		}
	}
	return paths
}

// workingDir checks the folder that a task asked to work in. One answer serves
// for missing and for forbidden, so that it tells nothing about the host.
func (s *Sandbox) workingDir(dir string) (string, error) {
	refusal := errors.New("dir is not a folder that the sandbox grants; see --job-path")
	if !s.Isolated() {
		refusal = errors.New("dir is not the absolute path of a folder on the executor's host")
	}
	asked, err := resolve(dir)
	if err != nil || !filepath.IsAbs(dir) {
		return "", refusal
	}
	if info, err := os.Stat(asked.Path); err != nil || !info.IsDir() {
		return "", refusal
	}
	granted := slices.ContainsFunc(s.grants, func(g mount) bool { return within(asked.Path, g.Path) })
	if s.Isolated() && (!granted || withinAny(asked.Path, s.hiddenNow())) {
		return "", refusal
	}
	return asked.Path, nil
}
