package taskfile

import (
	"cmp"
	"path"
	"regexp"
	"strings"
)

var notInName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// NameAfter makes a name for a task or a jar from the path of its program.
func NameAfter(file string) string {
	base := path.Base(strings.ReplaceAll(file, `\`, "/"))
	name := strings.Trim(notInName.ReplaceAllString(strings.TrimSuffix(base, path.Ext(base)), "-"), "-.")
	if name == "batch" { // a route's name
		name += "-job"
	}
	return cmp.Or(name[:min(len(name), 64)], "job")
}
