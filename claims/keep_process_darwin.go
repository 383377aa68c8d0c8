package claims

import (
	"strconv"

	"golang.org/x/sys/unix"
)

func processStart(pid int) (start string, running bool) {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(info.Proc.P_pid) != pid || info.Proc.P_stat == zombie {
		return "", false
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10), true
}
