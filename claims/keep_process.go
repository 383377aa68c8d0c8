package claims

import "math"

// process names one run of a program, since the system gives its number to another once it has ended.
type process struct {
	PID   int    `json:"pid"`
	Start string `json:"start"` // as the system spells it; "" where it does not tell
}

func findProcess(pid int) process {
	start, _ := processStart(pid)
	return process{pid, start}
}

func (p process) runs() bool {
	if p.PID <= 0 || p.PID > math.MaxInt32 {
		return false
	}
	start, running := processStart(p.PID)
	return running && start == p.Start
}
