// Package totp checks authenticator codes (RFC 6238: SHA-1, six digits, 30
// seconds), and provides the commands that enrol one.
//
// A code is accepted once, and guesses are slowed, across all the processes of
// a home and their restarts: each check holds a file lock, and is on disk
// before it is answered. No error contains a code.
package totp

import (
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/atomicfile"
)

const (
	stepSeconds = 30
	// After freeGuesses wrong codes in a row, each further try waits twice as
	// long as the last, from firstLockout up to 17 hours.
	freeGuesses  = 5
	firstLockout = time.Minute
	mostDoubling = 10
	lockTimeout  = 10 * time.Second
	lockRetry    = 10 * time.Millisecond
)

// ledger is what the processes of a home share. Later releases only add fields.
type ledger struct {
	// UsedStep is the time step of the latest accepted code. Its code and all earlier ones are refused.
	UsedStep    int64     `json:"usedStep"`
	Failures    int       `json:"failures,omitempty"`
	LockedUntil time.Time `json:"lockedUntil,omitzero"`
	// PeriodSeconds is the period that a code starts, or 0 if it approves once.
	PeriodSeconds int64 `json:"periodSeconds,omitempty"`
}

func codeAt(seed []byte, step int64) string {
	mac := hmac.New(sha1.New, seed)
	mac.Write(binary.BigEndian.AppendUint64(nil, uint64(step)))
	sum := mac.Sum(nil)
	return fmt.Sprintf("%06d", binary.BigEndian.Uint32(sum[sum[len(sum)-1]&0xf:])&0x7fffffff%1_000_000)
}

// match finds a code's step. One step either way allows for clocks, and for the
// time that a code takes through a chat.
func match(seed []byte, code string, now time.Time) (step int64, found bool) {
	code = strings.Join(strings.Fields(code), "")
	for drift := int64(1); drift >= -1; drift-- {
		if step := now.Unix()/stepSeconds + drift; hmac.Equal([]byte(code), []byte(codeAt(seed, step))) {
			return step, true
		}
	}
	return 0, false
}

// Enrolled reports whether a home has an authenticator.
func Enrolled(home string) bool {
	_, err := vault.Open(home).TOTPSeed()
	return err == nil
}

// Spend accepts a code, and returns the period that the owner chose at
// enrolment, or 0 if a code approves once.
func Spend(ctx context.Context, home, code string, now time.Time) (time.Duration, error) {
	seed, err := vault.Open(home).TOTPSeed()
	if errors.Is(err, vault.ErrNotFound) {
		return 0, protocol.Errorf(protocol.Forbidden, "this machine has no authenticator. The user can enrol one there with `holdfast authenticator enrol`, or decide another way.")
	} else if err != nil {
		return 0, err
	}
	unlock, err := lock(ctx, home)
	if err != nil {
		return 0, err
	}
	defer unlock()
	before, err := load(home)
	if err != nil {
		return 0, err
	}
	after, refusal := before.try(seed, code, now)
	if after != before {
		if err := after.save(home); err != nil {
			return 0, err
		}
	}
	return time.Duration(after.PeriodSeconds) * time.Second, refusal
}

func (l ledger) try(seed []byte, code string, now time.Time) (ledger, error) {
	if now.Before(l.LockedUntil) {
		return l, protocol.Errorf(protocol.Forbidden, "too many wrong codes; none is checked for another %s. The user can decide another way.",
			l.LockedUntil.Sub(now).Round(time.Second))
	}
	step, found := match(seed, code, now)
	switch {
	case !found:
		if l.Failures++; l.Failures >= freeGuesses {
			l.LockedUntil = now.Add(firstLockout << min(l.Failures-freeGuesses, mostDoubling)).UTC()
		}
		return l, protocol.Errorf(protocol.Forbidden, "that code is wrong or too old. Ask the user for the one that their authenticator shows now; guesses lock codes out.")
	case step <= l.UsedStep:
		return l, protocol.Errorf(protocol.Forbidden, "that code has been used. Ask the user for their authenticator's next one.")
	}
	return ledger{UsedStep: step, PeriodSeconds: l.PeriodSeconds}, nil
}

func ledgerPath(home string) string { return filepath.Join(home, "authenticator.json") }

func lock(ctx context.Context, home string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	file := flock.New(filepath.Join(home, "authenticator.lock"))
	if _, err := file.TryLockContext(ctx, lockRetry); err != nil {
		return nil, fmt.Errorf("lock %s: %w", file.Path(), err)
	}
	return func() { file.Close() }, nil
}

// load refuses a ledger that is missing, since spent codes would work again.
func load(home string) (ledger, error) {
	var l ledger
	raw, err := os.ReadFile(ledgerPath(home))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return l, err
	}
	if json.Unmarshal(raw, &l) != nil {
		return l, protocol.Errorf(protocol.Forbidden, "%s is missing or damaged. The user can run `holdfast authenticator enrol` again.", ledgerPath(home))
	}
	return l, nil
}

func (l ledger) save(home string) error {
	raw, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return atomicfile.Write(ledgerPath(home), append(raw, '\n'), 0o600)
}
