package holder

import (
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
	"github.com/holdfast/holdfast/sessions/grep"
)

func (a Args) wait() sessions.Wait {
	wait := sessions.Wait{For: a.WaitFor, MaxBytes: a.MaxBytes, UntilAsked: a.WaitMs != nil}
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

// pattern checks a read's grep, and gives nil if it has none.
func (a Args) pattern() (pattern *grep.Pattern, err error) {
	if a.Grep != "" {
		if pattern, err = grep.Compile(a.Grep, a.Context); err != nil {
			err = refuse(protocol.InvalidArgument, "%v", err)
		}
	}
	return pattern, err
}

// OnlyInterrupts reports whether an input is Ctrl-C and nothing else.
func (a Args) OnlyInterrupts() bool {
	return a.input().OnlyInterrupts()
}
