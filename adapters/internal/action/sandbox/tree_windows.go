package sandbox

import (
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// configure keeps a console's Ctrl-C from the supervisor.
func configure(cmd *exec.Cmd, _ *plan) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	return nil
}

// startTree puts the supervisor itself in a job object, which its descendants
// inherit and which Windows kills when the supervisor exits. There is no TERM.
func startTree(cmd *exec.Cmd, _ *plan) (tree, error) {
	object, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return tree{}, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(object, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return tree{}, err
	}
	if err := windows.AssignProcessToJobObject(object, windows.CurrentProcess()); err != nil {
		return tree{}, err
	}
	if err := cmd.Start(); err != nil {
		return tree{}, err
	}
	t := tree{exited: make(chan exit), gone: make(chan struct{}), end: func(bool) { _ = cmd.Process.Kill() }}
	go func() {
		_ = cmd.Wait()
		t.exited <- exit{code: cmd.ProcessState.ExitCode()}
		close(t.gone)
	}()
	return t, nil
}
