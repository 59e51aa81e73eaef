package jar

import (
	"archive/zip"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/domain/task"
)

//go:generate javac --release 8 -Xlint:-options -g:none agent/BelfryHold.java

//go:embed agent/BelfryHold.class
var agentClass []byte

// plainOption matches the JVM options that are known to run nothing, and to open
// nothing, before main. Any other makes a cold start: agents, -XX:OnError,
// argument files, a system class loader, and whatever a later JDK adds.
var plainOption = regexp.MustCompile(`^(?s:` + strings.Join([]string{
	`-X(mx|ms|mn|ss)\d+[kKmMgGtT]?`,
	`-(server|ea|da|esa|dsa|enableassertions|disableassertions|-enable-preview)`,
	`--(add-opens|add-exports|enable-native-access)=.*`,
	`-XX:[+-](Use(Serial|Parallel|G1|Z|Shenandoah)GC|UseStringDeduplication|TieredCompilation|UsePerfData|ExitOnOutOfMemoryError)`,
	`-XX:((Max|Min|Initial)RAMPercentage|Max(Metaspace|DirectMemory)Size|MaxGCPauseMillis|ActiveProcessorCount|TieredStopAtLevel)=[\w.]+`,
	`-D(java\.awt\.headless|java\.io\.tmpdir|java\.net\.preferIPv\w+)=.*`,
	`-D(java\.util\.logging\.config\.file|javax\.net\.ssl\.(key|trust)Store\w*)=.*`,
}, "|") + `)$`)

var (
	// platformProperty matches the properties that the JDK itself may act on as it starts.
	platformProperty = regexp.MustCompile(`^-D(java|javax|jdk|sun|com\.sun)\.`)
	// loaderVariable matches the variables by which options or libraries reach a JVM.
	loaderVariable = regexp.MustCompile(`(?i)^(_?JAVA_.*OPTIONS|JDK_|_JAVA|LD_|DYLD_|GCONV_PATH$|GLIBC_TUNABLES$)`)
)

// holdable reports whether a JVM can be started early for spec with no code of the user's running.
func holdable(spec *task.JarAction) bool {
	if spec == nil || spec.ColdStart {
		return false
	}
	for name := range spec.Env {
		if loaderVariable.MatchString(name) {
			return false
		}
	}
	return !slices.ContainsFunc(spec.JVMArgs, func(option string) bool {
		ownProperty := strings.HasPrefix(option, "-D") && !platformProperty.MatchString(option)
		return !ownProperty && !plainOption.MatchString(option)
	})
}

// holdable is false for a jar that acts before main. A URL on the class path
// would have the JVM look in the jar for a handler of its scheme.
func (m Manifest) holdable() bool {
	return m.LauncherAgentClass == "" && m.SplashScreenImage == "" && !strings.Contains(m.ClassPath, ":")
}

// safeInOptions reports whether the JVM would take path as it is, in the options of a held start.
func safeInOptions(path string) bool {
	return !strings.ContainsAny(path, "=%"+string(filepath.ListSeparator))
}

// ensureAgent writes the agent once, or again after a failure.
func (r *Runner) ensureAgent() error {
	r.agentMu.Lock()
	defer r.agentMu.Unlock()
	if r.agentWritten {
		return nil
	}
	err := writeAgent(r.agent)
	r.agentWritten = err == nil
	return err
}

func writeAgent(path string) error {
	var jar bytes.Buffer
	w := zip.NewWriter(&jar)
	for name, content := range map[string][]byte{
		"META-INF/MANIFEST.MF": []byte("Manifest-Version: 1.0\nPremain-Class: BelfryHold\n"),
		"BelfryHold.class":     agentClass,
	} {
		entry, err := w.Create(name)
		if err != nil {
			return err
		}
		if _, err := entry.Write(content); err != nil {
			return err
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	return writeReadable(path, jar.Bytes())
}

// writeReadable writes a file that a job under another uid can read, whatever the umask.
func writeReadable(path string, content []byte) error {
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}

// startHeld starts a JVM that preloads classes and then waits for its release.
func (r *Runner) startHeld(ctx context.Context, job *action.Job) (*jvm, error) {
	v, err := r.reserve(ctx, job)
	if err != nil {
		return nil, err
	}
	if err := r.hold(job, v); err != nil {
		v.close()
		return nil, err
	}
	return v, nil
}

func (r *Runner) hold(job *action.Job, v *jvm) error {
	contents, err := v.jar.contents()
	if err != nil {
		return err
	}
	if !contents.manifest.holdable() || !safeInOptions(v.process.Scratch) {
		return errors.New("this jar must start cold")
	}
	if err := r.ensureAgent(); err != nil {
		return err
	}
	names := r.classes.recall(job)
	if names == nil {
		names = contents.classes
	}
	list := filepath.Join(v.process.Scratch, preloadFile)
	if err := writeReadable(list, names); err != nil {
		return err
	}
	program := r.program(job, v,
		// On the boot path, the agent cannot be replaced by a class of the same name in the job's jar.
		"-Xbootclasspath/a:"+r.agent,
		"-javaagent:"+r.agent+"="+list,
		"-XX:DumpLoadedClassList="+filepath.Join(v.process.Scratch, loadedFile))
	program.Held, program.Reads = true, append(program.Reads, r.agent)
	return v.process.Start(program)
}
