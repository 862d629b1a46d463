//go:build !unix

package postgres

import (
	"errors"
	"syscall"
)

func handOver(string) (*syscall.SysProcAttr, error) {
	return nil, errors.New("running PostgreSQL needs a Unix system")
}
