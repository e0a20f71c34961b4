package holder

import (
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

func (a Args) wait() sessions.Wait {
	wait := sessions.Wait{For: a.WaitFor, MaxBytes: a.MaxBytes}
	switch {
	case a.WaitMs == nil:
	case *a.WaitMs <= 0:
		wait.Timeout = sessions.NoWait
	default:
		wait.Timeout = time.Duration(min(*a.WaitMs, protocol.DeviceTimeout.Milliseconds())) * time.Millisecond
	}
	return wait
}

func (a Args) openOptions() sessions.OpenOptions {
	return sessions.OpenOptions{Name: a.Name, Cwd: a.Cwd, Cols: a.Cols, Rows: a.Rows}
}

func (a Args) input() sessions.Input { return sessions.Input{Data: a.Data, Keys: a.Keys} }

// OnlyInterrupts reports whether an input is Ctrl-C and nothing else.
func (a Args) OnlyInterrupts() bool {
	return a.input().OnlyInterrupts()
}
