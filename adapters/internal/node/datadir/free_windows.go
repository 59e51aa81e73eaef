package datadir

import "golang.org/x/sys/windows"

// statDisk returns what is free. There is no limit on the number of files.
func statDisk(path string) (free Amount, inodes int64, err error) {
	var bytes uint64
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &bytes, nil, nil)
	}
	return Amount{Bytes: int64(min(bytes, boundless))}, 0, err
}
