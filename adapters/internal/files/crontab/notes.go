package crontab

import (
	"regexp"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/internal/files/jobpath"
	"github.com/belfry/belfry/adapters/internal/files/shellscan"
	"github.com/belfry/belfry/domain/task"
)

// hindered lists programs that cannot do in the sandbox what they did under cron.
var hindered = []struct {
	programs []string
	why      string
}{
	{strings.Fields("pgrep pidof ps pkill killall kill fuser lsof top start-stop-daemon"),
		"sees only the processes of its own run, and none of the host's"},
	{strings.Fields("sudo su doas runuser gosu su-exec setpriv chroot"),
		"will fail, since a job cannot become another user"},
	{strings.Fields(`systemctl service invoke-rc.d rc-service supervisorctl journalctl reboot shutdown poweroff halt mount umount fstrim
		apt apt-get yum dnf apk pacman unattended-upgrade ntpdate hwclock iptables nft ufw sysctl modprobe zfs zpool btrfs smartctl
		crontab at anacron logrotate certbot updatedb`),
		"manages the host, which a job has no rights to do; leave this line with cron or a systemd timer"},
	{strings.Fields("docker docker-compose podman"),
		"needs its engine's socket, which jobs do not see; granting that gives every job control of the host"},
	{strings.Fields("mail mailx sendmail mutt"),
		"needs the host's mail system, which jobs do not see; a task's notify calls a URL on trouble"},
	{strings.Fields("logger systemd-cat"),
		"cannot reach the system log, so what it is given is lost; leave it out, and Belfry keeps the output"},
	{strings.Fields("notify-send aplay paplay mpg123 xset gsettings osascript"),
		"needs the desktop or a sound device, which jobs do not have"},
	{strings.Fields("screen tmux setsid daemonize"),
		"leaves its work in the background, which is ended when the command ends"},
}

func whyHindered(program string) string {
	for _, h := range hindered {
		if slices.Contains(h.programs, program) {
			return h.why
		}
	}
	return ""
}

var (
	// readsHome are the programs that look for keys or passwords in the home folder.
	readsHome = strings.Fields("ssh scp sftp git aws gcloud gsutil az kubectl rclone gpg psql pg_dump pg_dumpall mysql mysqldump")
	// privateFolders are empty at the start of each run.
	privateFolders = []string{"/tmp", "/dev/shm"}
	// sharedDevices are what a job has of /dev.
	sharedDevices = regexp.MustCompile(`^/dev/(null|zero|full|u?random|std(in|out|err)|fd/.*|(tcp|udp)/.*)$`)
	otherProcess  = regexp.MustCompile(`^/proc/(\d+|\$|sys)(/|$)`)
	usesHome      = regexp.MustCompile(`(^|[\s=>:"'])~|\$\{?HOME\b`)
	// relativeFile is an argument that can hardly be anything else.
	relativeFile = regexp.MustCompile(`^\.\.?/|^[\w.][\w./-]*\.(sh|py|php|pl|rb|js|R|sql|conf|ini|json|ya?ml|csv|txt|log|env|properties)$`)
	hostScripts  = regexp.MustCompile(`^/etc/(cron\.|periodic/|init\.d/)`)
)

// notePrograms names the programs that will not work as they did.
func notePrograms(line *Line, steps []shellscan.Step, env task.Env, plainShell bool) {
	for _, step := range steps {
		program := step.Program()
		if why := whyHindered(program); why != "" {
			line.note("%s %s", program, why)
		}
		overSSH := program == "rsync" && strings.Contains(strings.Join(step.Operands, " "), ":")
		switch {
		case env["HOME"] == "" && (overSSH || slices.Contains(readsHome, program)):
			line.note("%s will not find the user's keys and settings, since a job's home is its task's own; "+
				"set HOME above this line", program)
		case plainShell && (program == "source" || program == "[["):
			line.note("%s needs bash, which /bin/sh is not on every host; set SHELL=/bin/bash above this line", program)
		case program != "test" && program != "[" && slices.ContainsFunc(step.Words, hostScripts.MatchString):
			line.note("it runs the host's own scripts, which mostly need root; a job has no such rights")
		}
	}
}

// notePaths names the paths that no grant makes what they were.
func notePaths(line *Line, action task.Action, steps []shellscan.Step) {
	harmless := locksIn(steps)
	for _, step := range steps {
		if program := step.Program(); program == "df" || program != "cd" && slices.Contains(step.Operands, "/") {
			line.note("the / that %s sees is the sandbox's, which holds only system folders and granted paths", program)
		}
	}
	for _, use := range jobpath.Uses(action) {
		switch name := use.Path; {
		case slices.Contains(harmless, name) || sharedDevices.MatchString(name):
		case jobpath.Within(name, privateFolders...):
			line.note("%s is not the host's: each run starts with that folder empty, and loses what it puts there; "+
				"use a granted folder", name)
		case jobpath.Within(name, "/dev"):
			line.note("%s is not among the devices that a job has", name)
		case otherProcess.MatchString(name):
			line.note("a job has a /proc of its own, so %s is not the host's", name)
		}
	}
}

// noteHome is for a crontab with no HOME, whose jobs cron started in the user's home.
func noteHome(line *Line, command string, steps []shellscan.Step) {
	if usesHome.MatchString(command) || slices.ContainsFunc(steps, usesWorkingFolder) {
		line.note("it leans on the user's home, but a job's home and working folder are its task's own; " +
			"set HOME above this line, or write the paths in full")
	}
}

func usesWorkingFolder(step shellscan.Step) bool {
	if step.Dir != "" {
		return false // the cd itself is judged
	}
	relative := func(name string) bool { return name != "" && !strings.ContainsAny(name[:1], "/"+shellscan.Unknown) }
	switch program := step.Program(); {
	case program == "":
		return slices.ContainsFunc(slices.Concat(step.Reads, step.Writes), relative)
	case program == "cd":
		return len(step.Operands) == 0 || relative(step.Operands[0])
	case relative(step.Executable()):
		return true
	default:
		return program != "find" && program != "echo" && slices.ContainsFunc(step.Operands, relativeFile.MatchString)
	}
}
