package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// noMapping stands for the user namespace of a mount that is not id-mapped.
const noMapping = -1

// clone is a copy of a host path, not yet attached to the job's root.
type clone struct {
	mount
	fd int
}

// buildRoot replaces the supervisor's root with one that holds only what the
// job may see. Each path keeps its real name, so a hidden one has one name to cover.
func buildRoot(p *plan) error {
	if os.Getpid() != 1 {
		return errors.New("not in a namespace of its own")
	}
	defer unix.Umask(unix.Umask(0o022))
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	system := systemMounts()
	// /bin and its like are mostly links into /usr, and need no mount of their own.
	distinct := slices.DeleteFunc(slices.Clone(system), func(m mount) bool { return m.Path != "/usr" && within(m.Path, "/usr") })
	shared, err := cloneAll(slices.Concat([]mount{{Path: p.Temp, Writable: true}}, distinct, p.Grants))
	if err != nil {
		return err
	}
	shared[0].Path = "/tmp"
	own, err := cloneAll(p.Own)
	if err != nil {
		return err
	}
	if err := pivot(p.Temp); err != nil {
		return err
	}
	if err := furnish(p); err != nil {
		return err
	}
	if err := attachAll(shared); err != nil {
		return err
	}
	covers, err := hide(p)
	if err != nil {
		return err
	}
	if err := attachAll(own); err != nil {
		return err
	}
	for _, m := range slices.Concat(system, p.Grants, p.Own) {
		if _, err := os.Lstat(m.Alias); m.Alias == "" || err == nil {
			continue
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(m.Alias), 0o755), os.Symlink(m.Path, m.Alias)); err != nil {
			return err
		}
	}
	for _, path := range append(covers, "/") {
		if err := unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("seal %s: %w", path, err)
		}
	}
	return nil
}

func cloneAll(mounts []mount) ([]clone, error) {
	clones := make([]clone, len(mounts))
	// The executor passed the id mappings as extra files, in the order of the grants.
	nextMapping := 3
	for i, m := range mounts {
		mapping := noMapping
		if m.Remap {
			mapping = nextMapping
			nextMapping++
		}
		fd, err := cloneTree(m, mapping)
		if err != nil {
			return nil, fmt.Errorf("mount %s: %w", m.Path, err)
		}
		clones[i] = clone{m, fd}
	}
	return clones, nil
}

// openExact refuses links. The path had none when it was granted, so one that
// is there now may be a job's attempt to be shown something else.
func openExact(path string) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

func cloneTree(m mount, mapping int) (int, error) {
	source, err := openExact(m.Path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = unix.Close(source) }()
	fd, err := unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH)
	if err != nil {
		return 0, err
	}
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID}
	// A device can be written through a read-only mount, but not chmodded.
	if !m.Writable || slices.Contains(devices, m.Path) {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	if mapping != noMapping {
		attr.Attr_set |= unix.MOUNT_ATTR_IDMAP | unix.MOUNT_ATTR_NODEV
		attr.Userns_fd = uint64(mapping)
	}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr); err != nil {
		return 0, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}

func mountTmpfs(path, options string) error {
	if err := unix.Mount("tmpfs", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return fmt.Errorf("mount tmpfs on %s: %w", path, err)
	}
	return nil
}

// pivot moves into an empty root, built over the folder at, and lets go of the host's.
func pivot(at string) error {
	if err := mountTmpfs(at, "mode=755"); err != nil {
		return err
	}
	if err := os.Chdir(at); err != nil {
		return err
	}
	if err := os.Mkdir("proc", 0o555); err != nil {
		return err
	}
	// In a user namespace this is allowed only while the host's /proc is in view.
	if err := unix.Mount("proc", "proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("change the root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("drop the host's root: %w", err)
	}
	return os.Chdir("/")
}

// furnish adds what does not come from the host. ssh and the JVM look the job's user up.
func furnish(p *plan) error {
	uid, gid := os.Geteuid(), os.Getegid()
	if p.UID != 0 {
		uid, gid = p.UID, jobGID
	}
	users := fmt.Sprintf("belfry:x:%d:%d::%s:/bin/sh\nroot:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", uid, gid, p.Home)
	groups := fmt.Sprintf("belfry:x:%d:\nroot:x:0:\nnogroup:x:65534:\n", gid)
	return errors.Join(
		os.Mkdir("/etc", 0o755),
		os.WriteFile("/etc/passwd", []byte(users), 0o644),
		os.WriteFile("/etc/group", []byte(groups), 0o644),
		os.MkdirAll("/dev/shm", 0o755),
		mountTmpfs("/dev/shm", "mode=1777"),
		os.Symlink("/proc/self/fd", "/dev/fd"),
		os.Symlink("fd/0", "/dev/stdin"),
		os.Symlink("fd/1", "/dev/stdout"),
		os.Symlink("fd/2", "/dev/stderr"),
	)
}

// attachAll attaches parents before the paths inside them.
func attachAll(clones []clone) error {
	slices.SortStableFunc(clones, func(a, b clone) int { return cmp.Compare(a.Path, b.Path) })
	for _, c := range clones {
		if err := c.attach(); err != nil {
			return fmt.Errorf("mount %s: %w", c.Path, err)
		}
	}
	return nil
}

func (c clone) attach() error {
	defer func() { _ = unix.Close(c.fd) }()
	if _, err := os.Lstat(c.Path); err != nil {
		var stat unix.Stat_t
		if err := errors.Join(unix.Fstat(c.fd, &stat), os.MkdirAll(filepath.Dir(c.Path), 0o755)); err != nil {
			return err
		}
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			err = os.Mkdir(c.Path, 0o755)
		} else {
			err = os.WriteFile(c.Path, nil, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return unix.MoveMount(c.fd, "", unix.AT_FDCWD, c.Path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// hide covers each hidden path that is in view, and returns the covers.
func hide(p *plan) (covers []string, err error) {
	for _, path := range p.Hidden {
		info, err := os.Lstat(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err == nil {
			err = pinParents(path, p.Grants)
		}
		switch {
		case err != nil:
		case info.IsDir():
			err = mountTmpfs(path, "mode=755")
		default:
			err = unix.Mount(os.DevNull, path, "", unix.MS_BIND, "")
		}
		if err != nil {
			return nil, fmt.Errorf("hide %s: %w", path, err)
		}
		covers = append(covers, path)
	}
	return covers, nil
}

// pinParents makes mount points, which cannot be renamed, of the folders between
// a writable grant and a hidden path. Otherwise one job could move the path to
// where the next would find it uncovered.
func pinParents(path string, grants []mount) error {
	parent := filepath.Dir(path)
	if !slices.ContainsFunc(grants, func(g mount) bool { return g.Writable && g.Path != parent && within(parent, g.Path) }) {
		return nil
	}
	if err := pinParents(parent, grants); err != nil {
		return err
	}
	return unix.Mount(parent, parent, "", unix.MS_BIND|unix.MS_REC, "")
}
