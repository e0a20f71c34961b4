package sessions

import (
	"slices"
	"strings"

	"github.com/holdfast/holdfast/sessions/internal/keys"
)

// OnlyInterrupts reports whether the input is Ctrl-C, in any spelling, and nothing else.
func (in Input) OnlyInterrupts() bool {
	const ctrlC = "\x03"
	parsed, err := in.parse()
	return err == nil && strings.Trim(in.Data, ctrlC) == "" && !slices.ContainsFunc(parsed, func(key keys.Key) bool { return key.Encode(false) != ctrlC })
}
