//go:build unix

package postgres

import (
	"os"
	"syscall"
)

// handOver gives dir to the user that the server is to run as. PostgreSQL refuses to run as root.
func handOver(dir string) (*syscall.SysProcAttr, error) {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return &syscall.SysProcAttr{}, nil
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}, os.Chown(dir, nobody, nobody)
}
