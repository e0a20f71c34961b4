package approval

import (
	"maps"
	"slices"
	"time"

	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

// The audit log's actions for the start and the end of a period.
const (
	auditPeriodStart = "grant"
	auditPeriodEnd   = "end-grant"
)

// startPeriod starts a period, and approves the waiting requests that it names.
func (g *Gate) startPeriod(wanted owner.NewPeriod, via Via) (owner.Period, error) {
	if wanted.Seconds == 0 {
		wanted.Seconds = int64(owner.DefaultPeriod.Seconds())
	}
	if err := checkPeriod(wanted.Seconds); err != nil {
		return owner.Period{}, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sweepLocked()
	switch {
	case wanted.Grant == "":
		return owner.Period{}, protocol.Errorf(protocol.InvalidArgument, "Name the client to allow.")
	case g.revoked[wanted.Grant]:
		return owner.Period{}, protocol.Errorf(protocol.Forbidden, "That client no longer has access.")
	case g.pausedLocked():
		return owner.Period{}, g.pausedForOwner()
	case g.stopped:
		return owner.Period{}, protocol.Errorf(protocol.Forbidden, "Stop is on. Resume on the dashboard first.")
	case !g.policy.Asks():
		return owner.Period{}, protocol.Errorf(protocol.Forbidden, "%s does not ask for approval, so a period would change nothing.", g.config.Device)
	}
	if err := g.checkNewPeriodLocked(wanted.Grant, wanted.Validity); err != nil {
		return owner.Period{}, err
	}
	for _, id := range wanted.Approve {
		// One that has ended meanwhile is among the State's outcomes.
		if ticket, err := g.waitingLocked(byID(id)); err == nil && ticket.grant == wanted.Grant {
			g.decideLocked(ticket, approval(via))
		}
	}
	return g.startPeriodLocked(wanted.Grant, shortName(wanted.Client), wanted.Seconds, via), nil
}

// checkPeriod accepts 0, which is no period.
func checkPeriod(seconds int64) error {
	if seconds != 0 && (seconds < int64(owner.ShortestPeriod.Seconds()) || seconds > int64(owner.LongestPeriod.Seconds())) {
		return protocol.Errorf(protocol.InvalidArgument, "%v.", owner.ErrPeriod)
	}
	return nil
}

// checkNewPeriodLocked refuses a period that is late, or that the owner asked for
// before they last said no to its client or to everyone.
func (g *Gate) checkNewPeriodLocked(grant string, validity protocol.Validity) error {
	if err := validity.Check(g.haltedAt); err != nil {
		return err
	}
	return validity.Check(g.refusedAt[grant])
}

// noteRefusalLocked records that the owner has said no to a client.
func (g *Gate) noteRefusalLocked(grant string) {
	// No decision is valid for longer than a request waits.
	maps.DeleteFunc(g.refusedAt, func(_ string, at time.Time) bool { return now().Sub(at) > owner.RequestLifetime })
	g.refusedAt[grant] = now()
}

// startPeriodLocked covers only what the client sends from now on.
func (g *Gate) startPeriodLocked(grant, client string, seconds int64, via Via) owner.Period {
	length := time.Duration(seconds) * time.Second
	period := owner.Period{Grant: grant, Client: client, Until: now().Add(length)}
	g.periods[grant] = period
	time.AfterFunc(length, g.Touch)
	g.record(audit.Entry{Action: auditPeriodStart, Client: client, Grant: grant, Detail: owner.FormatPeriod(length)}, via)
	g.config.Events.Notice("%q was allowed %s to act without asking for %s.", client, via.phrase(), owner.FormatPeriod(length))
	return period
}

// endPeriodLocked ends one client's period, or everyone's, at the owner's word.
func (g *Gate) endPeriodLocked(target owner.Revocation, via Via) {
	if target.All {
		g.haltedAt = now()
	} else {
		g.noteRefusalLocked(target.Grant)
	}
	g.endPeriodsLocked(func(p owner.Period) bool { return target.All || p.Grant == target.Grant }, via)
}

func anyPeriod(owner.Period) bool { return true }

// endPeriodsLocked ends the matching periods. via is empty unless the owner named
// them. If so, it also cancels the effects that they admitted and that have not started.
func (g *Gate) endPeriodsLocked(matches func(owner.Period) bool, via Via) {
	for grant, period := range g.periods {
		if !matches(period) {
			continue
		}
		delete(g.periods, grant)
		g.record(audit.Entry{Action: auditPeriodEnd, Client: period.Client, Grant: grant}, via)
		if via != "" {
			g.cancelLocked(func(t *Ticket) bool { return t.grant == grant && t.verdict.Decision == InPeriod }, cancellation("the user ended this client's period"))
		}
	}
}

// Periods returns the periods that have not been ended, by grant.
func (g *Gate) Periods() []owner.Period {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.periodsLocked()
}

func (g *Gate) periodsLocked() []owner.Period {
	periods := []owner.Period{}
	for _, grant := range slices.Sorted(maps.Keys(g.periods)) {
		periods = append(periods, g.periods[grant])
	}
	return periods
}
