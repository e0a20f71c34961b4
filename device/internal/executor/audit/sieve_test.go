package audit

import (
	"strings"
	"testing"

	"github.com/google/uuid"
)

func TestASearchJudgesARowByItsBestLine(t *testing.T) {
	home, id := t.TempDir(), uuid.New()
	add(t, openLog(t, home, fileBytes, keptFiles),
		Entry{Event: EventStart, OperationID: id, Text: `grep "commandId":"É" <a`, Decision: "allowed"},
		Entry{Event: EventStart, OperationID: uuid.New(), Text: "other"},
		Entry{Event: EventExit, OperationID: id, Text: `grep "commandId":"É" <a`, Detail: "exit 3"})
	for word, want := range map[string]string{`"é" <A`: "exit 3", "allowed": ""} {
		var found, notes strings.Builder
		err := Command{Words: []string{word}, Since: "1000d"}.Print(home, &found, &notes)
		if got := found.String(); err != nil || !strings.Contains(got, want) || strings.Contains(got, "started") || strings.Contains(got, "other") {
			t.Errorf("%s gave %v and:\n%s%s", word, err, got, &notes)
		}
	}
}
