package sandbox

import (
	"fmt"
	"maps"
	"os"
	"os/user"
	"runtime"
	"slices"
	"strings"

	"github.com/belfry/belfry/domain/task"
)

// jobUser is the name that a job has in the sandbox's own /etc/passwd.
const jobUser = "belfry"

// userName is what whoami tells a job, or jobUser where its uid has no name.
func (p *plan) userName() string {
	if p.Isolation == namespaces || p.UID != 0 {
		return jobUser
	}
	own, err := user.Current()
	if err != nil {
		return jobUser
	}
	return own.Username
}

// baseEnv is what a program expects to find. None of it comes from the server's
// environment, except on Windows, where little starts without these.
func baseEnv(home, temp, name string) []string {
	const path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	env := []string{"HOME=" + home, "LOGNAME=" + name, "USER=" + name}
	switch runtime.GOOS {
	case "windows":
		env = append(env, "USERPROFILE="+home, "TEMP="+temp, "TMP="+temp)
		for _, name := range []string{"PATH", "PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC"} {
			env = append(env, name+"="+os.Getenv(name))
		}
		return env
	case "darwin":
		return append(env, "SHELL=/bin/sh", "TMPDIR="+temp, "PATH=/opt/homebrew/bin:"+path, "LANG=en_US.UTF-8")
	default:
		return append(env, "SHELL=/bin/sh", "TMPDIR="+temp, "PATH="+path, "LANG=C.UTF-8")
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
