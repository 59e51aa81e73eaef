package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// startRedis starts a Redis that fsyncs before each reply, and returns its address.
func startRedis(ctx context.Context, g *group) (string, error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		return "", fmt.Errorf("redis-server is %w", errMissing)
	}
	address, err := freeAddress()
	if err = errors.Join(err, os.Mkdir(g.data(), 0o700)); err != nil {
		return "", err
	}
	host, port, _ := net.SplitHostPort(address)
	p, err := g.launch(exec.Command(program, "--bind", host, "--port", port, "--dir", g.data(),
		"--save", "", "--appendonly", "yes", "--appendfsync", "always", "--hz", "500"), syscall.SIGTERM)
	if err != nil {
		return "", err
	}
	return address, p.await(ctx, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// postgresBin is the folder of PostgreSQL's programs, which Debian keeps off the PATH.
func postgresBin() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb), nil
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if found == nil {
		return "", fmt.Errorf("PostgreSQL is %w", errMissing)
	}
	return filepath.Dir(found[len(found)-1]), nil
}

// startPostgres starts a new cluster with default settings. The caller waits until it answers.
func startPostgres(ctx context.Context, g *group) (p *process, address string, err error) {
	bin, err := postgresBin()
	if err != nil {
		return nil, "", err
	}
	owner, err := unprivileged(g.dir)
	if err != nil {
		return nil, "", err
	}
	// --no-sync is about initdb's own files only. The server fsyncs as usual.
	initdb := exec.CommandContext(ctx, filepath.Join(bin, "initdb"), "-D", g.data(), "-U", "bench",
		"-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
	initdb.Dir, initdb.SysProcAttr = g.dir, owner
	if _, err := output(initdb); err != nil {
		return nil, "", err
	}
	if address, err = freeAddress(); err != nil {
		return nil, "", err
	}
	host, port, _ := net.SplitHostPort(address)
	server := exec.Command(filepath.Join(bin, "postgres"), "-D", g.data(), "-h", host, "-p", port, "-k", "")
	server.Dir, server.SysProcAttr = g.dir, owner
	p, err = g.launch(server, syscall.SIGQUIT)
	return p, address, err
}

// unprivileged hands dir to the user nobody if we are root, whom PostgreSQL refuses, and says how to run as its owner.
func unprivileged(dir string) (*syscall.SysProcAttr, error) {
	if os.Geteuid() != 0 {
		return &syscall.SysProcAttr{}, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, err
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, os.Chown(dir, uid, gid)
}
