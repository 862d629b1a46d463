package cmd

import (
	"os"

	"golang.org/x/sys/unix"
)

// pipeSize moves data a third faster than Linux's usual 64 KiB. More gains little, and uses up the user's quota.
const pipeSize = 256 << 10

// widenPipe enlarges the buffer of a pipe, if f is one and the system allows.
func widenPipe(f *os.File) {
	if size, err := unix.FcntlInt(f.Fd(), unix.F_GETPIPE_SZ, 0); err == nil && size < pipeSize {
		_, _ = unix.FcntlInt(f.Fd(), unix.F_SETPIPE_SZ, pipeSize)
	}
}
