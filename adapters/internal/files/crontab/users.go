package crontab

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/internal/files/shellscan"
)

var (
	userName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	// userHeading is the comment that names the columns of a system crontab.
	userHeading = regexp.MustCompile(`(?i)^\s*#.*\b(user(-?name)?|who)\s+command\b`)
	// startsCommand is what can follow a user. An option or a redirection follows a program.
	startsCommand = regexp.MustCompile(`^([A-Za-z_/.~$(\[{"'\\]|-[nqs]+\s+[/$])`)
	programPath   = regexp.MustCompile(`/s?bin/|\.sh$`)

	// onlyUsers are accounts that are not also programs.
	onlyUsers = strings.Fields("root www-data nobody daemon ubuntu ec2-user centos debian pi www wwwrun postgres operator")
	// alsoUsers are usual names for an account, even on a host that has such a program.
	alsoUsers = strings.Fields("admin apache app backup deploy git list mail man mysql news nginx node redis sync test vagrant")
	// usualPrograms are known without looking, since the import may run on another host than the jobs.
	usualPrograms = strings.Fields(`. [ [[ awk bundle cat cd chmod chown command composer cp curl date df du echo eval export false find
		for grep gzip if java ln ls make mkdir mv npm ping printf rake restic rm rsync run-parts sed set sleep source tar test touch
		true ulimit umask wget while wp`)
)

// userColumn tells the user column of a system crontab from the first word of a command.
type userColumn struct {
	present bool
	// stated says that the caller said so, and nothing is guessed.
	stated bool
	// absent says that some job cannot have the column.
	absent    bool
	installed func(name string) bool
}

func findUserColumn(lines []string, o Options) userColumn {
	if o.System != nil {
		return userColumn{present: *o.System, stated: true}
	}
	c := userColumn{installed: o.Installed}
	headed := false
	for _, line := range lines {
		headed = headed || userHeading.MatchString(line)
		if _, rest, ok := splitTimes(strings.TrimSpace(line)); ok {
			first, after := cutWord(rest)
			c.present = c.present || after != "" && slices.Contains(onlyUsers, first)
			c.absent = c.absent || !c.couldBeUser(first, after)
		}
	}
	c.present = c.present || headed && !c.absent
	return c
}

func isUsualProgram(name string) bool {
	return slices.Contains(usualPrograms, name) || slices.Contains(readsHome, name) || whyHindered(name) != "" ||
		shellscan.IsWrapper(name) || shellscan.IsInterpreter(name)
}

func (c userColumn) isProgram(name string) bool {
	return isUsualProgram(name) || c.installed != nil && userName.MatchString(name) && c.installed(name)
}

func (c userColumn) couldBeUser(first, rest string) bool {
	next, _ := cutWord(rest)
	switch {
	case !userName.MatchString(first) || !startsCommand.MatchString(rest):
		return false
	case slices.Contains(onlyUsers, first) || !c.isProgram(first) || path.Base(next) == first:
		return true
	case !slices.Contains(alsoUsers, first):
		return false
	}
	// Such a program, like git or node, is followed by a verb or its own script, and a user by another program.
	return looksLikeProgram(next) || first != "node" && path.IsAbs(next)
}

func looksLikeProgram(word string) bool {
	return isUsualProgram(word) || programPath.MatchString(word)
}

// split takes the user off what follows a job's times. It refuses a word that could be a user or a program.
func (c userColumn) split(text string) (user, command string, err error) {
	first, rest := cutWord(text)
	next, _ := cutWord(rest)
	if c.present {
		forgotten := isUsualProgram(first) && !slices.Contains(alsoUsers, first) && path.Base(next) != first
		if !userName.MatchString(first) || rest == "" || forgotten && (!c.stated || !looksLikeProgram(next)) {
			return "", "", errors.New("in a system crontab a user's name stands between the times and the command; " +
				"for a user's own, give --no-system")
		}
		return first, rest, nil
	}
	likely := !c.absent || looksLikeProgram(next) || slices.Contains(alsoUsers, first)
	if !c.stated && c.couldBeUser(first, rest) && likely {
		return "", "", fmt.Errorf("%q could be a user or a program; "+
			"give --system if a user stands before each command, or else --no-system", first)
	}
	return "", text, nil
}
