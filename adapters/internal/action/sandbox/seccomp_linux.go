package sandbox

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// modeCall is a system call that sets a file's mode, and which argument that is.
type modeCall struct {
	number, argument uint32
	// opens marks the calls whose mode counts only if the argument before it says to create.
	opens bool
}

// arch holds the numbers that x/sys has no names for on every processor.
type arch struct {
	audit     uint32
	modeCalls []modeCall
}

func thisArch() (a arch, known bool) {
	calls := []modeCall{
		{unix.SYS_FCHMOD, 1, false}, {unix.SYS_FCHMODAT, 2, false}, {unix.SYS_FCHMODAT2, 2, false},
		{unix.SYS_MKNODAT, 2, false}, {unix.SYS_OPENAT, 3, true},
	}
	switch runtime.GOARCH {
	case "amd64":
		const open, creat, chmod, mknod = 2, 85, 90, 133
		older := []modeCall{{open, 2, true}, {creat, 1, false}, {chmod, 1, false}, {mknod, 1, false}}
		return arch{unix.AUDIT_ARCH_X86_64, append(calls, older...)}, true
	case "arm64":
		return arch{unix.AUDIT_ARCH_AARCH64, calls}, true
	}
	return arch{}, false
}

// forbidPrivilegedFiles keeps this thread's children from making set-id files or
// file capabilities. Through an id-mapped mount a job writes as the path's
// owner, often root, and such a file would give that to any user of the host.
func forbidPrivilegedFiles() error {
	// These are offsets into struct seccomp_data, and the bit that marks x32 calls.
	const numberAt, archAt, argumentsAt, x32 = 0, 4, 16, 1 << 30
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	jump := func(test uint16, value uint32, ifTrue, ifFalse uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifTrue, Jf: ifFalse}
	}
	refuse := func(errno unix.Errno) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}

	a, _ := thisArch()
	filter := []unix.SockFilter{
		load(archAt), jump(unix.BPF_JEQ, a.audit, 1, 0), refuse(unix.ENOSYS),
		load(numberAt), jump(unix.BPF_JGE, x32, 0, 1), refuse(unix.ENOSYS),
	}
	// A filter cannot see the mode in the first two, whose users fall back to the
	// plain calls. With the others, an overlay could copy a set-id file for the job.
	for _, number := range []uint32{unix.SYS_OPENAT2, unix.SYS_IO_URING_SETUP, unix.SYS_MOUNT, unix.SYS_FSOPEN} {
		filter = append(filter, jump(unix.BPF_JEQ, number, 0, 1), refuse(unix.ENOSYS))
	}
	for _, number := range []uint32{unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT} {
		filter = append(filter, jump(unix.BPF_JEQ, number, 0, 1), refuse(unix.EOPNOTSUPP))
	}
	for _, call := range a.modeCalls {
		modeAt := argumentsAt + 8*call.argument
		check := []unix.SockFilter{load(modeAt), jump(unix.BPF_JSET, unix.S_ISUID|unix.S_ISGID, 0, 1), refuse(unix.EPERM), allow}
		if call.opens {
			const creates = unix.O_CREAT | unix.O_TMPFILE&^unix.O_DIRECTORY
			check = append([]unix.SockFilter{load(modeAt - 8), jump(unix.BPF_JSET, creates, 1, 0), allow}, check...)
		}
		filter = append(append(filter, jump(unix.BPF_JEQ, call.number, 0, uint8(len(check)))), check...)
	}
	filter = append(filter, allow)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER,
		uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
