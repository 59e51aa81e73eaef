//go:build unix

package datadir

import "golang.org/x/sys/unix"

// statDisk returns what is free, and how many inodes there are in all.
func statDisk(path string) (free Amount, inodes int64, err error) {
	var fs unix.Statfs_t
	err = unix.Statfs(path, &fs)
	free[Bytes] = int64(min(fs.Bavail*uint64(fs.Bsize), boundless))
	free[Inodes] = int64(min(fs.Ffree, boundless))
	return free, int64(min(fs.Files, boundless)), err
}
