package rig

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/device/devicetest"
)

// WriteAuditRows logs so many commands of a relay's client, each with the three
// lines that a real one gets. They are numbered from 0, and every tenth failed.
func (m *Machine) WriteAuditRows(count int) {
	log := devicetest.OpenAudit(m.Home)
	defer log.Close()
	for i := range count {
		entry := devicetest.AuditEntry{
			Event: devicetest.EventStart, Client: "ChatGPT", Grant: "a-grant", OperationID: uuid.New(), Action: "terminal_run",
			Session: "bash", Profile: "bash", Text: fmt.Sprintf("go test ./part%d", i), Decision: "allowed",
		}
		Must(m.t, log.Append(entry))
		entry.Event, entry.Outcome, entry.Detail = "end", "done", "exit 0"
		if i%10 == 0 {
			entry.Detail = "exit 1"
		}
		exit := entry
		exit.Event, exit.StartedAt = "exit", time.Now()
		Must(m.t, log.Append(exit))
		Must(m.t, log.Append(entry))
	}
}
