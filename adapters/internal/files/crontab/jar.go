package crontab

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/belfry/belfry/adapters/internal/files/taskfile"
	"github.com/belfry/belfry/domain/task"
)

// javaFolder is an entry of PATH that is there to choose a Java.
var javaFolder = regexp.MustCompile(`(?i)jdk|jre|java|jvm`)

// asJar converts a line that is only java, options, -jar, a file and arguments,
// with nothing for a shell to do but throw the output away.
func (r *reader) asJar(line *Line, action *task.Action, script *syntax.File, inherited task.Env) bool {
	words, env, ok := plainCall(script, inherited)
	at := slices.Index(words, "-jar")
	if !ok || at < 1 || at == len(words)-1 || path.Base(words[0]) != "java" || strings.HasPrefix(words[at+1], "-") ||
		slices.ContainsFunc(words[1:at], func(option string) bool { return !strings.HasPrefix(option, "-") }) {
		return false
	}
	if words[0] != "/usr/bin/java" && (words[0] != "java" || javaFolder.MatchString(env["PATH"])) {
		line.note("it stays a command, to keep the Java that it chooses; a jar task would run with the server's")
		return false
	}
	if env["JAVA_HOME"] != "" {
		line.note("a jar task runs with the server's Java, whatever JAVA_HOME says; start the server with --java %s", env["JAVA_HOME"])
	} else if words[0] == "java" && hasOwnFolder(env["PATH"]) {
		line.note("a jar task runs with the server's Java, not with one that PATH finds")
	}
	line.Jar = words[at+1]
	if home := env["HOME"]; home != "" && !path.IsAbs(line.Jar) {
		line.Jar = path.Join(home, line.Jar)
	}
	if r.jarNames[line.Jar] == "" {
		r.jarNames[line.Jar] = r.jars.claim(taskfile.NameAfter(line.Jar))
	}
	action.Jar = &task.JarAction{Name: r.jarNames[line.Jar], JVMArgs: words[1:at], Args: words[at+2:], Env: env, Dir: inherited["HOME"]}
	return true
}

// hasOwnFolder reports whether a PATH goes beyond the system's folders.
func hasOwnFolder(list string) bool {
	system := []string{".", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin"}
	return slices.ContainsFunc(strings.Split(list, ":"), func(dir string) bool { return !slices.Contains(system, path.Clean(dir)) })
}

// plainCall returns the words and variables of a script that is one command, with nothing to expand.
func plainCall(script *syntax.File, inherited task.Env) (words []string, env task.Env, ok bool) {
	stmt := script.Stmts[0]
	call, simple := stmt.Cmd.(*syntax.CallExpr)
	if !simple || len(script.Stmts) > 1 || stmt.Negated || stmt.Background || slices.ContainsFunc(stmt.Redirs, keepsOutput) {
		return nil, nil, false
	}
	for _, arg := range call.Args {
		word, ok := literal(arg)
		if !ok {
			return nil, nil, false
		}
		words = append(words, word)
	}
	env = maps.Clone(inherited)
	for _, assign := range call.Assigns {
		value, ok := literal(assign.Value)
		if !ok {
			return nil, nil, false
		}
		env[assign.Name.Value] = value
	}
	return words, env, true
}

func keepsOutput(r *syntax.Redirect) bool {
	return r.Word.Lit() != "/dev/null" && (r.Op != syntax.DplOut || r.Word.Lit() != "1")
}

// literal returns a word's text if a shell would do no more than take its quotes off.
func literal(word *syntax.Word) (text string, ok bool) {
	if word == nil {
		return "", true
	}
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text, ok = text+part.Value, !strings.ContainsAny(part.Value, `\*?[{~`)
		case *syntax.SglQuoted:
			text, ok = text+part.Value, !part.Dollar
		case *syntax.DblQuoted:
			inner := (&syntax.Word{Parts: part.Parts}).Lit()
			text, ok = text+inner, !part.Dollar && (inner != "" || len(part.Parts) == 0) && !strings.Contains(inner, `\`)
		default:
			ok = false
		}
		if !ok {
			return "", false
		}
	}
	return text, true
}
