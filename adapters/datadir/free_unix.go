//go:build unix

package datadir

import "golang.org/x/sys/unix"

func freeBytes(path string) (uint64, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(path, &fs)
	return fs.Bavail * uint64(fs.Bsize), err
}
