//go:build !linux

package cmd

import "os"

func widenPipe(*os.File) {}
