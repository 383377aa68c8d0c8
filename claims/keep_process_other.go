//go:build !linux && !darwin && !windows

package claims

import (
	"errors"
	"syscall"
)

func processStart(pid int) (start string, running bool) {
	err := syscall.Kill(pid, 0)
	return "", err == nil || errors.Is(err, syscall.EPERM)
}
