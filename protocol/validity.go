package protocol

import "time"

// Validity says when something that the owner decided may take effect, so that it
// does nothing if it was held up on the way. Both times are by the receiver's
// clock. The zero value, for a decision that does not travel, is always valid.
type Validity struct {
	// MadeAt is no later than the moment at which the owner acted.
	MadeAt time.Time `json:"madeAt,omitzero"`
	// Deadline is no later than the moment at which the sender reports failure.
	Deadline time.Time `json:"deadline,omitzero"`
}

// ValidFor returns the Validity of a decision that is made now.
func ValidFor(length time.Duration) Validity {
	now := time.Now().UTC()
	return Validity{MadeAt: now, Deadline: now.Add(length)}
}

// Shift converts v to a clock that is ahead by offset.
func (v Validity) Shift(offset time.Duration) Validity {
	return Validity{MadeAt: v.MadeAt.Add(offset), Deadline: v.Deadline.Add(offset)}
}

// Check refuses a decision whose deadline has passed, or that was made before
// refusedAt, when the owner last said no to the same thing.
func (v Validity) Check(refusedAt time.Time) error {
	switch {
	case v.Deadline.IsZero():
	case time.Now().After(v.Deadline):
		return Errorf(NotExecuted, "This arrived too late, so it did nothing. Try again.")
	case v.MadeAt.Before(refusedAt):
		return Errorf(NotExecuted, "A later Stop, Deny or Lock arrived first, so this did nothing. Try again if you still want it.")
	}
	return nil
}

// CarriesDecision reports whether an action passes on a decision of the owner's,
// and so needs a Validity on its way to a device.
func CarriesDecision(action string) bool { return action == ApprovalDecide || action == ApprovalCode }
