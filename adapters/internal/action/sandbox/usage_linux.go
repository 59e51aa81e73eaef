package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// openFolder does not wait on a pipe that a job has put in a folder's place.
const openFolder = os.O_RDONLY | unix.O_DIRECTORY

// fileOf goes by the time of the last change, which tar and cp -p cannot set back.
func fileOf(info fs.FileInfo) file {
	stat := info.Sys().(*syscall.Stat_t)
	f := file{id: fileID{stat.Dev, stat.Ino}, bytes: stat.Blocks * 512, changed: time.Unix(stat.Ctim.Unix())}
	if !info.IsDir() && stat.Nlink > 1 {
		f.bytes /= int64(stat.Nlink)
	}
	return f
}

// fileClock reads the clock that stamps files, which lags time.Now by up to a tick.
func fileClock() time.Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // every kernel has it
	return time.Unix(now.Unix())
}

// madeSince is false where the file system keeps no time of birth.
func madeSince(path string, since time.Time) bool {
	return bornSince(path, unix.AT_SYMLINK_NOFOLLOW, since)
}

func bornSince(path string, flags int, since time.Time) bool {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, flags|unix.AT_STATX_DONT_SYNC, unix.STATX_BTIME, &stat)
	return err == nil && stat.Mask&unix.STATX_BTIME != 0 && !time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).Before(since)
}

// punchHoles frees a file's unwritten space, which the kernel reports as holes.
// What cannot be freed stays, and the caller sees that by the free space.
func punchHoles(root *os.Root, path string) {
	f, err := root.OpenFile(path, os.O_WRONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer func() { _ = f.Close() }()
	fd := int(f.Fd())
	var stat unix.Stat_t
	// A second name may lie outside the folder, where something else is writing.
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Nlink > 1 {
		return
	}
	_ = f.Truncate(stat.Size) // frees what was claimed past the end
	for at := int64(0); at < stat.Size; {
		hole, err := unix.Seek(fd, at, unix.SEEK_HOLE)
		if err != nil || hole >= stat.Size {
			return
		}
		at, err = unix.Seek(fd, hole, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			at, err = stat.Size, nil
		}
		if err != nil || unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, hole, at-hole) != nil {
			return
		}
	}
}

// openFiles lists the files on home's disk that a job has made and is writing.
// No folder shows those that it has unlinked, as temporary files often are.
func openFiles(supervisor int, home string, began time.Time) (files []file) {
	info, err := os.Stat(home)
	if err != nil {
		return nil
	}
	device := fileOf(info).id.device
	for _, pid := range descendants(supervisor) {
		dir := filepath.Join("/proc", strconv.Itoa(pid), "fd")
		entries, _ := os.ReadDir(dir) // the process may have ended
		for _, entry := range entries {
			link := filepath.Join(dir, entry.Name())
			// The link's own mode says how the file was opened.
			opened, err := entry.Info()
			if err != nil || opened.Mode()&0o200 == 0 || !bornSince(link, 0, began) {
				continue
			}
			info, err := os.Stat(link)
			if err == nil && info.Mode().IsRegular() && fileOf(info).id.device == device {
				files = append(files, fileOf(info))
			}
		}
	}
	return files
}
