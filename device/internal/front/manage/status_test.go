package manage

import (
	"slices"
	"testing"

	"github.com/holdfast/holdfast/protocol/owner"
)

func TestANestedShellHasAColumnOfItsOwn(t *testing.T) {
	local := owner.Session{Cwd: "(inside me@web1) /srv"}
	if rows := (report{Sessions: []owner.Session{local}}).sessionRows(); slices.Contains(rows[0], "INSIDE") {
		t.Errorf("without a nested shell: %q", rows)
	}
	rows := report{Sessions: []owner.Session{local, {Inside: "me@web1", Cwd: "/srv"}}}.sessionRows()
	if at := slices.Index(rows[0], "INSIDE"); at < 0 || rows[1][at] != "-" || rows[2][at] != "me@web1" || rows[2][at+1] != "/srv" {
		t.Errorf("got %q", rows)
	}
}

func TestAShellThatARebootEndedIsShownAsLost(t *testing.T) {
	if rows := (report{Sessions: []owner.Session{{State: "exited", Lost: true}}}).sessionRows(); !slices.Contains(rows[1], "lost") {
		t.Errorf("got %q", rows)
	}
}
