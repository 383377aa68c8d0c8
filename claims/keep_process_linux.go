package claims

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

func processStart(pid int) (start string, running bool) {
	// The fields of proc(5), counted from the one after the name, which may hold anything.
	const state, startTime = 0, 19
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if err != nil || len(fields) <= startTime || fields[state] == "Z" || fields[state] == "X" {
		return "", false
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // The start time counts from the boot.
	return strings.TrimSpace(string(boot)) + " " + fields[startTime], true
}
