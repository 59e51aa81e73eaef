package sandbox

import (
	"path/filepath"
	"strings"
)

// systemPatterns are what programs need of the host, read-only. /etc is listed
// piece by piece, because it also holds credentials, such as a service's
// environment file.
const systemPatterns = `
	/usr /bin /sbin /lib /lib32 /lib64 /nix/store
	/etc/alternatives /etc/ld.so.* /etc/ld-musl-* /etc/os-release /etc/debian_version
	/etc/resolv.conf /etc/hosts /etc/host.conf /etc/hostname /etc/nsswitch.conf /etc/gai.conf /etc/services /etc/protocols
	/etc/localtime /etc/timezone /etc/locale.alias /etc/mime.types /etc/fonts /etc/terminfo
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/ca-bundle.pem /etc/ssl/openssl.cnf /etc/ca-certificates /var/lib/ca-certificates
	/etc/pki/ca-trust /etc/pki/java /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf /etc/crypto-policies
	/etc/java* /etc/python* /etc/perl /etc/php /etc/ssh/ssh_config /etc/ssh/ssh_known_hosts
	/sys/fs/cgroup /sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage`

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// systemMounts lists the system paths that this host has, links followed.
func systemMounts() []mount {
	var mounts []mount
	for pattern := range strings.FieldsSeq(systemPatterns) {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if m, err := resolve(path); err == nil {
				mounts = append(mounts, m)
			}
		}
	}
	for _, path := range devices {
		mounts = append(mounts, mount{Path: path, Writable: true})
	}
	return mounts
}
