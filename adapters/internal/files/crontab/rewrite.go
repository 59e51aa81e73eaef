package crontab

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// runOutput reaches a run's output even from inside a pipe, since both streams go there.
const runOutput = "/dev/stderr"

// containerOutput is how a job under cron reaches its container's log.
var containerOutput = regexp.MustCompile(`/proc/(1|\$\([^()]*\))/fd/[12]\b|/dev/console\b`)

// edit replaces the bytes of a command between two offsets.
type edit struct {
	from, to uint
	text     string
}

// rewriter changes what would not do in a run what it did under cron, and keeps the rest as it was typed.
type rewriter struct {
	line    *Line
	command string
	edits   []edit
	// dropped holds the redirections that are removed.
	dropped map[*syntax.Redirect]bool
}

func rewrite(line *Line, command string, script *syntax.File, plainShell bool) string {
	w := rewriter{line: line, command: command, dropped: map[*syntax.Redirect]bool{}}
	if containerOutput.MatchString(command) {
		line.note("what it sent to the container's log now goes to the run's output, which Belfry keeps")
	}
	for _, stmt := range script.Stmts {
		w.dropContainerOutput(stmt)
	}
	if plainShell {
		w.spellOutRedirections(script)
	}
	w.awaitBackground(script)

	slices.SortStableFunc(w.edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	var done uint
	for _, e := range w.edits {
		out.WriteString(command[done:max(done, e.from)] + e.text)
		done = max(done, e.to)
	}
	out.WriteString(command[done:])
	return containerOutput.ReplaceAllString(strings.TrimSpace(out.String()), runOutput)
}

func (w *rewriter) source(node syntax.Node) string {
	return w.command[node.Pos().Offset():node.End().Offset()]
}

// remove also takes the spaces before.
func (w *rewriter) remove(from, to uint) {
	w.edits = append(w.edits, edit{uint(len(strings.TrimRight(w.command[:from], " \t"))), to, ""})
}

// dropContainerOutput drops those redirections of a statement without which its output is the run's anyway.
func (w *rewriter) dropContainerOutput(stmt *syntax.Stmt) {
	if chain, ok := stmt.Cmd.(*syntax.BinaryCmd); ok {
		if chain.Op == syntax.AndStmt || chain.Op == syntax.OrStmt {
			w.dropContainerOutput(chain.X)
		}
		w.dropContainerOutput(chain.Y)
	}
	for _, r := range stmt.Redirs {
		target := unquote(w.source(r.Word))
		standard := r.N == nil || r.N.Value == "1" || r.N.Value == "2"
		if stmt.Cmd != nil && standard && target != "" && containerOutput.FindString(target) == target {
			w.remove(r.Pos().Offset(), r.End().Offset())
			w.dropped[r] = true
		}
	}
}

// spellOutRedirections replaces bash's &>. Dash reads it as "in the background", which cron let finish and a run would not.
func (w *rewriter) spellOutRedirections(script *syntax.File) {
	syntax.Walk(script, func(node syntax.Node) bool {
		r, ok := node.(*syntax.Redirect)
		if ok && !w.dropped[r] && (r.Op == syntax.RdrAll || r.Op == syntax.AppAll) {
			at, end := r.OpPos.Offset(), r.End().Offset()
			w.edits = append(w.edits, edit{at, at + 1, ""}, edit{end, end, " 2>&1"})
			if at > 0 && w.command[at-1] != ' ' {
				// A digit before > would be read as a descriptor.
				w.edits[len(w.edits)-2].text = " "
			}
		}
		return true
	})
}

// awaitBackground keeps the shell alive for what it starts with &, since a run's processes end when the shell does.
func (w *rewriter) awaitBackground(script *syntax.File) {
	var outer, inner int
	syntax.Walk(script, func(node syntax.Node) bool {
		if stmt, ok := node.(*syntax.Stmt); ok && stmt.Background {
			inner++
		}
		return true
	})
	for _, stmt := range script.Stmts {
		if stmt.Background {
			outer, inner = outer+1, inner-1
		}
	}
	last := script.Stmts[len(script.Stmts)-1]
	switch {
	case inner > 0 || outer > 0 && strings.HasPrefix(w.source(last), "exec "):
		w.line.note("what it starts with & is ended when the command ends; have it wait")
	case outer == 1 && last.Background:
		w.remove(last.Semicolon.Offset(), last.Semicolon.Offset()+1)
		w.line.note("its last & is left out, so that the run lasts until the work is done")
	case outer > 0:
		w.edits = slices.Insert(w.edits, 0, edit{text: "trap wait EXIT; "})
		w.line.note("it now waits for what it starts with &, which would otherwise be ended with the run")
	}
}
