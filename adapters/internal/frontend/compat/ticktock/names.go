package ticktock

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/belfry/belfry/domain/task"
)

// escapedMark starts the name of a jar whose fileName Belfry does not allow.
// Each odd byte follows as :XX, so "My Report" is the jar _:My:20Report.
const escapedMark = "_:"

// jarName is the inverse of fileName.
func jarName(file string) string {
	if file == "" || task.CheckName("name", file) == nil && !strings.HasPrefix(file, escapedMark) {
		return file
	}
	name := []byte(escapedMark)
	for _, b := range []byte(file) {
		if b != ':' && (b == '.' || task.CheckName("name", string(rune(b))) == nil) {
			name = append(name, b)
		} else {
			name = fmt.Appendf(name, ":%02X", b)
		}
	}
	return string(name)
}

func fileName(jar string) string {
	escaped, marked := strings.CutPrefix(jar, escapedMark)
	if file, err := url.PathUnescape(strings.ReplaceAll(escaped, ":", "%")); marked && err == nil {
		return file
	}
	return jar
}
