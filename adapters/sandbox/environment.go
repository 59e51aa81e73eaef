package sandbox

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/belfry/belfry/domain/task"
)

// baseEnv is what a program expects to find. None of it comes from the server's
// environment, except on Windows, where little starts without these.
func baseEnv(home, temp string) []string {
	const path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	switch runtime.GOOS {
	case "windows":
		env := []string{"HOME=" + home, "USERPROFILE=" + home, "TEMP=" + temp, "TMP=" + temp}
		for _, name := range []string{"PATH", "PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC"} {
			env = append(env, name+"="+os.Getenv(name))
		}
		return env
	case "darwin":
		return []string{"HOME=" + home, "TMPDIR=" + temp, "PATH=/opt/homebrew/bin:" + path, "LANG=en_US.UTF-8"}
	default:
		return []string{"HOME=" + home, "TMPDIR=" + temp, "PATH=" + path, "LANG=C.UTF-8"}
	}
}

// environment lists the defaults, the task's variables and the run's. When a
// name repeats, os/exec keeps the last.
func environment(defaults []string, own task.Env, run []string) ([]string, error) {
	env := slices.Clone(defaults)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(own[name], 0) {
			return nil, fmt.Errorf("the environment variable %q has a bad name, or a NUL in its value", name)
		}
		env = append(env, name+"="+own[name])
	}
	return append(env, run...), nil
}
