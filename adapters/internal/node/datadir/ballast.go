package datadir

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
)

// Ballast is space that the server holds so as to give it up on a full disk,
// where it could otherwise neither start nor record that a task is deleted.
var Ballast = Amount{Bytes: 8 << 20, Inodes: 32}

func (f *Folder) ballast() string { return filepath.Join(f.path, "ballast") }

// TakeBallast makes the ballast, if it is missing and the disk has plenty of room.
func (f *Folder) TakeBallast(d *Disk) error {
	free := d.Free()
	for _, r := range Resources {
		if d.reserve[Bytes] == 0 || free[r] < 2*(d.reserve[r]+Ballast[r]) {
			return nil
		}
	}
	if _, err := os.Stat(f.ballast()); err == nil {
		return nil
	}
	dir := filepath.Join(f.Temp(), "ballast")
	if err := fillBallast(dir); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return os.Rename(dir, f.ballast())
}

func fillBallast(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for i := range Ballast[Inodes] {
		file, err := os.Create(filepath.Join(dir, strconv.FormatInt(i, 10)))
		if err != nil {
			return err
		}
		// Zeros would take no room on a file system that compresses.
		_, err = io.CopyN(file, rand.Reader, Ballast[Bytes]/Ballast[Inodes])
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Full reports whether less is free than the ballast would give.
func (d *Disk) Full() bool {
	free := d.Free()
	return free[Bytes] < Ballast[Bytes] || free[Inodes] < Ballast[Inodes]
}

// DropBallast removes the ballast, and reports whether there was any.
func (f *Folder) DropBallast() bool {
	_, err := os.Stat(f.ballast())
	return err == nil && os.RemoveAll(f.ballast()) == nil
}
