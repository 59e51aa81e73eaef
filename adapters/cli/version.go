package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"
)

// release is set by the linker in a release build.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	}
	return cmp.Or(release, "devel")
}

type versionCommand struct{ printer }

func (*versionCommand) Help() string { return help("", "belfry version") }

func (c *versionCommand) Run() error {
	build := struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	return c.show(build, func() { say("belfry %s (%s, %s)", build.Version, build.Go, build.Platform) })
}
