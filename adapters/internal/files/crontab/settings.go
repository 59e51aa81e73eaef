package crontab

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/belfry/belfry/adapters/internal/files/jobpath"
	"github.com/belfry/belfry/adapters/internal/files/textfile"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

const defaultShell = "/bin/sh"

var setting = regexp.MustCompile(`^([A-Za-z_]\w*)\s*=\s*(.*)$`)

// settings is what the NAME=value lines have set so far.
type settings struct {
	zone, jitter string
	env          task.Env
	// refused holds the line of each variable whose latest value could not be read.
	refused map[string]int
}

func newSettings() settings { return settings{env: task.Env{}, refused: map[string]int{}} }

func unquote(value string) string {
	if n := len(value); n >= 2 && value[0] == value[n-1] && strings.ContainsRune(`"'`, rune(value[0])) {
		return value[1 : n-1]
	}
	return value
}

func (s *settings) set(line *Line, name, value string) error {
	if colour.MatchString(line.Text) {
		s.refused[name] = line.Number
		return errColours
	}
	delete(s.refused, name)
	switch name {
	case "MAILTO", "MAILFROM":
		if value != "" {
			line.note("%s is left out: Belfry sends no mail; it keeps each run's output, and a task's notify calls a URL on trouble", name)
		}
	case "RANDOM_DELAY":
		return s.setDelay(value)
	case "CRON_TZ":
		return s.setZone(line, value)
	default:
		return s.setVariable(line, name, value)
	}
	return nil
}

func (s *settings) setDelay(value string) error {
	minutes, err := strconv.ParseUint(value, 10, 16)
	if err != nil {
		return errors.New("RANDOM_DELAY is a number of minutes")
	}
	s.jitter = ""
	if minutes > 0 {
		s.jitter = fmt.Sprint(minutes, "m")
	}
	return nil
}

func (s *settings) setZone(line *Line, value string) error {
	s.zone = ""
	if value == "" {
		return nil
	}
	if _, err := schedule.ParseZone(value); err != nil {
		s.refused["CRON_TZ"] = line.Number
		return err
	}
	s.zone = value
	line.note("the jobs below are in %s, as under cronie; the cron of Debian and Ubuntu ignores CRON_TZ, "+
		"so if that ran them, remove this line to keep their times", value)
	return nil
}

func (s *settings) setVariable(line *Line, name, value string) error {
	if textfile.Damaged(value) {
		s.refused[name] = line.Number
		return errDamaged
	}
	s.env[name] = value
	switch {
	case name == "SHELL" && (value == defaultShell || value == ""):
		delete(s.env, name)
	case name == "HOME" && !canBeHome(value):
		delete(s.env, name)
		line.note("HOME=%s is left out, since a job cannot be given that folder; each works in its task's own, which is its home", value)
	case name == "TZ":
		line.note("TZ goes to the jobs but, as in cron, does not move their times; CRON_TZ does")
	case name == "PATH" && strings.Contains(value, "$"):
		line.note("as in cron, the $ in PATH is not expanded, so programs in the usual folders may not be found; list the folders in full")
	case strings.Contains(value, "$"):
		line.note("as in cron, the $ in %s is not expanded", name)
	}
	return nil
}

// canBeHome reports whether the server can grant a folder.
func canBeHome(dir string) bool {
	dir = path.Clean(dir)
	return path.IsAbs(dir) && dir != "/" && !strings.Contains(dir, "$") && !jobpath.Within(dir, "/tmp", "/dev", "/proc")
}

// settingsError keeps a job from running at other times, or with other variables, than the file gives it.
func (s *settings) settingsError() error {
	if number, bad := s.refused["CRON_TZ"]; bad {
		return fmt.Errorf("its zone, from line %d, is not known", number)
	}
	if len(s.refused) > 0 {
		return fmt.Errorf("its variable on line %d could not be read", slices.Min(slices.Collect(maps.Values(s.refused))))
	}
	return nil
}
