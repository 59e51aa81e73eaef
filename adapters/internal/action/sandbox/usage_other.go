//go:build !linux

package sandbox

import (
	"io/fs"
	"os"
	"time"
)

const openFolder = os.O_RDONLY

func fileOf(info fs.FileInfo) file { return file{bytes: info.Size(), changed: info.ModTime()} }
func fileClock() time.Time         { return time.Now() }

// Only Linux is asked when a file was made, which of its space is unwritten, and which files a job holds open.

func punchHoles(*os.Root, string)             {}
func madeSince(string, time.Time) bool        { return false }
func openFiles(int, string, time.Time) []file { return nil }
