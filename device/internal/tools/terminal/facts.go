package terminal

import (
	"cmp"
	"fmt"

	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

// factsOf lists the fields of a call that change its effect, other than its text,
// session and profile.
func factsOf(args holder.Args) []owner.Fact {
	facts := setFacts(owner.Fact{Name: "Folder", Value: args.Cwd}, owner.Fact{Name: "Logged as job", Value: args.Job})
	if args.Cols != 0 || args.Rows != 0 {
		size := fmt.Sprintf("%d by %d", cmp.Or(args.Cols, sessions.DefaultCols), cmp.Or(args.Rows, sessions.DefaultRows))
		facts = append(facts, owner.Fact{Name: "Size", Value: size})
	}
	return facts
}

// observedFacts says where in its session a call would land.
func observedFacts(seen holder.Inspection) []owner.Fact {
	return setFacts(
		owner.Fact{Name: "Inside", Value: seen.Inside, Observed: true},
		owner.Fact{Name: "Now in", Value: seen.Cwd, Observed: true},
		owner.Fact{Name: "Now running", Value: seen.Running, Observed: true},
	)
}

func setFacts(all ...owner.Fact) (set []owner.Fact) {
	for _, fact := range all {
		if fact.Value != "" {
			set = append(set, fact)
		}
	}
	return set
}
