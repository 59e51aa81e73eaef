package task

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/belfry/belfry/domain/problem"
)

// KindJar is the kind of a JarAction.
const KindJar Kind = "jar"

var digest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// JarAction runs a jar in a fresh JVM. It succeeds on exit code 0.
type JarAction struct {
	Name      string   `json:"name" doc:"The name that the jar was uploaded under." example:"billing"`
	Digest    string   `json:"digest,omitempty" doc:"Pins one version. Without it each run takes the newest."`
	Args      []string `json:"args,omitempty" doc:"Arguments for the jar's main method."`
	JVMArgs   []string `json:"jvm_args,omitempty" doc:"Arguments for the JVM, such as -Xmx1g."`
	Env       Env      `json:"env,omitempty" doc:"Environment variables. Values may hold ${secret:name}."`
	Dir       string   `json:"dir,omitempty" doc:"The working folder, inside a path granted with --job-path. By default a folder of the task's own."`
	ColdStart bool     `json:"cold_start,omitempty" doc:"Start the JVM at the due time, not shortly before it."`
}

func (*JarAction) kind() Kind       { return KindJar }
func (*JarAction) class() Class     { return Jars }
func (j *JarAction) target() string { return j.Name }

func (j *JarAction) summary() string {
	return strings.TrimSpace("jar " + j.Name + " " + ShellWords(j.Args...))
}

func (j *JarAction) check() error {
	if j.Digest != "" && !digest.MatchString(j.Digest) {
		return problem.Field("action.jar.digest", "must be sha256: and 64 hex digits, as the upload returned it")
	}
	return cmp.Or(CheckName("action.jar.name", j.Name), checkArgs("action.jar.args", j.Args...),
		checkArgs("action.jar.jvm_args", j.JVMArgs...), checkProcess("action.jar", j.Env, j.Dir))
}

func (j *JarAction) withSecrets(value secretValue) Action {
	filled := *j
	filled.Env = mapValues(j.Env, value.fill)
	return Action{Jar: &filled}
}

func (j *JarAction) redacted() Action {
	return Action{Jar: &JarAction{
		Name: j.Name, Digest: j.Digest, Dir: j.Dir, ColdStart: j.ColdStart,
		Args: hideAll(j.Args), JVMArgs: hideAll(j.JVMArgs), Env: mapValues(j.Env, hide),
	}}
}
