package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/belfry/belfry/domain/account"
)

// Under a root server, jobs run in the group jobGID, each owner's with the uid
// jobGID+firstOwner+owner. The range lies above those that distributions and container
// managers hand out, and below 2^31, where some programs break.
const (
	jobGID    = 1_900_000_000
	maxOwners = 200_000_000
	// firstOwner leaves room for the built-in users, whose numbers are negative.
	firstOwner = 10
)

// uidOf returns zero when jobs keep the server's user.
func (s *Sandbox) uidOf(owner account.ID) (int, error) {
	if !s.Isolated() || os.Geteuid() != 0 {
		return 0, nil
	}
	if owner >= maxOwners {
		return 0, fmt.Errorf("the sandbox has no uid for user %d", owner)
	}
	return jobGID + firstOwner + int(owner), nil
}

// handOver gives a folder and its content to uid, unless it has the folder already.
func handOver(dir string, uid int) error {
	if uid == 0 {
		return nil
	}
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil || int(stat.Uid) == uid {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return root.Lchown(name, uid, jobGID)
	})
	if err != nil {
		return err
	}
	// The folder comes last, so that a crash leaves the work to be done again.
	return os.Chown(dir, uid, jobGID)
}

// admitForOtherUID arranges that jobs act as the owner of a granted path, by an
// id-mapped mount. Where the file system has none, its permissions must do.
func admitForOtherUID(grant *mount, access uint32) error {
	remapErr := tryRemap(*grant)
	if remapErr == nil {
		grant.Remap = true
		return nil
	}
	var stat unix.Stat_t
	if err := unix.Stat(grant.Path, &stat); err != nil {
		return err
	}
	if stat.Mode&access == access || stat.Gid == jobGID && (stat.Mode>>3)&access == access {
		return nil
	}
	mode := "g+rX"
	if grant.Writable {
		mode = "g+rwX"
	}
	return fmt.Errorf("jobs run in group %d and cannot act as its owner (%w); run chgrp -R %[1]d and chmod -R %[3]s on it",
		jobGID, remapErr, mode)
}

func tryRemap(grant mount) error {
	if _, known := thisArch(); grant.Writable && !known {
		return errors.New("no system call filter for this processor")
	}
	mapping, err := ownerMapping(grant.Path, jobGID+1)
	if err != nil {
		return err
	}
	fd, err := cloneTree(grant, int(mapping.Fd()))
	if err != nil {
		return fmt.Errorf("no id-mapped mount: %w", err)
	}
	return unix.Close(fd)
}

type mappingKey struct{ ownerUID, ownerGID, jobUID int }

// mappings keeps one open file for each pair of a path's owner and a job's, for
// the life of the process, since making one costs a process start.
var mappings = struct {
	sync.Mutex
	files map[mappingKey]*os.File
}{files: map[mappingKey]*os.File{}}

// ownerMapping returns a user namespace in which the owner of path is the job.
func ownerMapping(path string, uid int) (*os.File, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return nil, err
	}
	key := mappingKey{int(stat.Uid), int(stat.Gid), uid}
	mappings.Lock()
	defer mappings.Unlock()
	if file := mappings.files[key]; file != nil {
		return file, nil
	}
	// Only a process can make a namespace. This one waits for a plan that never comes.
	cmd := supervisorCommand(selfBinary)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: replacing(key.ownerUID, uid),
		GidMappings: replacing(key.ownerGID, jobGID),
	}
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	file, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", cmd.Process.Pid))
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	mappings.files[key] = file
	return file, err
}

// replacing maps owner to job, and every other ordinary id to itself.
func replacing(owner, job int) []syscall.SysProcIDMap {
	ids := []syscall.SysProcIDMap{{ContainerID: owner, HostID: job, Size: 1}}
	if below := min(owner, jobGID); below > 0 {
		ids = append(ids, syscall.SysProcIDMap{Size: below})
	}
	if above := owner + 1; above < jobGID {
		ids = append(ids, syscall.SysProcIDMap{ContainerID: above, HostID: above, Size: jobGID - above})
	}
	return ids
}
