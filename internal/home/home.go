// Package home expands paths that start in the user's home folder.
package home

import (
	"os"
	"strings"
)

// Expand replaces a leading ~/ with the home folder, if that is known.
func Expand(path string) string {
	if strings.HasPrefix(path, "~/") {
		if dir, err := os.UserHomeDir(); err == nil {
			return dir + path[1:]
		}
	}
	return path
}
