package jar

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ErrNoJava means that no Java was named and none was found.
var ErrNoJava = errors.New("no Java found")

// minHoldingVersion is the first long-term release that dumps its class list
// without printing on the job's output.
const minHoldingVersion = 17

var (
	homeProperty = regexp.MustCompile(`(?m)^\s*java\.home = (.*?)\r?$`)
	versionLine  = regexp.MustCompile(`(?m)^JAVA_VERSION="(\d+)`)
	// A runtime made by jlink may lack the module that agents need.
	instrumentModule = regexp.MustCompile(`(?m)^MODULES=.*\bjava\.instrument\b`)
)

// FindJava returns the real path of java: by flag, which is a binary or a JDK's
// home, or else by JAVA_HOME, or else on PATH.
func FindJava(flag string) (string, error) {
	source, value := "--java", flag
	if value == "" {
		source, value = "JAVA_HOME", os.Getenv("JAVA_HOME")
	}
	if value == "" {
		java, err := realJava("java")
		if err != nil {
			return "", fmt.Errorf("%w; install a JDK, or name one with --java or JAVA_HOME: %w", ErrNoJava, err)
		}
		return java, nil
	}
	path := value
	if info, err := os.Stat(value); err == nil && info.IsDir() {
		path = filepath.Join(value, "bin", "java")
	}
	java, err := realJava(path)
	if err != nil {
		return "", fmt.Errorf("%s %s is neither a java binary nor a JDK's home: %w", source, value, err)
	}
	return java, nil
}

// realJava sees through links and through launchers such as macOS's and asdf's,
// which would not find their JDK from inside the sandbox.
func realJava(name string) (string, error) {
	path, err := realPath(name)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Join(homeOf(path), "release")); err == nil {
		return path, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	settings, err := exec.CommandContext(ctx, path, "-XshowSettings:properties", "-version").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("run %s: %w", path, err)
	}
	home := homeProperty.FindSubmatch(settings)
	if home == nil {
		return "", fmt.Errorf("%s reports no java.home", path)
	}
	return realPath(filepath.Join(string(home[1]), "bin", "java"))
}

func realPath(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func homeOf(java string) string { return filepath.Dir(filepath.Dir(java)) }

// canHold reports whether the runtime at home can run the holding agent.
func canHold(home string) bool {
	release, _ := os.ReadFile(filepath.Join(home, "release"))
	match := versionLine.FindSubmatch(release)
	if match == nil || strings.Contains(strings.ToLower(string(release)), "openj9") {
		return false
	}
	version, _ := strconv.Atoi(string(match[1]))
	return version >= minHoldingVersion && instrumentModule.Match(release)
}
