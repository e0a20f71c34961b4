package proc

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Foreground returns the programs that hold the controlling terminal of a process.
func Foreground(pid int) (programs []Program) {
	const foregroundGroup = 5
	fields := StatFields(ReadStat(pid))
	if len(fields) <= foregroundGroup {
		return nil
	}
	group, _ := strconv.Atoi(fields[foregroundGroup])
	for _, member := range Numbered("/proc") {
		if its, err := unix.Getpgid(member); err != nil || its != group {
			continue
		}
		if line, _ := os.ReadFile(Path(member, "cmdline")); len(line) > 0 {
			programs = append(programs, Program{PID: member, Leader: member == group, Args: strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")})
		}
	}
	return programs
}
