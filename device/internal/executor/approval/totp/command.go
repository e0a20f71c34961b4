package totp

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/base32"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/device/internal/qrcode"
	"github.com/holdfast/holdfast/protocol/owner"
)

// seedBytes is the length that RFC 4226 recommends.
const seedBytes = 20

// Command is holdfast authenticator.
type Command struct {
	Enrol  EnrolCommand  `cmd:"" aliases:"enroll" help:"Add this machine to an authenticator app, in place of any earlier one."`
	Remove RemoveCommand `cmd:"" help:"Stop accepting authenticator codes."`
}

// Help gives the example that ends the command's help.
func (Command) Help() string { return "Example: holdfast authenticator enrol --period 1h" }

// EnrolCommand is holdfast authenticator enrol.
type EnrolCommand struct {
	Period string `placeholder:"6h" help:"Let a code allow its client for this long (1m to 7d). Without it, a code approves one operation."`
}

// Run shows a new seed, and stores it once the app has proved to have it.
func (cmd EnrolCommand) Run() error {
	var period time.Duration
	home, err := config.Home()
	if err == nil && cmd.Period != "" {
		period, err = owner.ParsePeriod(cmd.Period)
	}
	if err != nil {
		return err
	}
	seed := make([]byte, seedBytes)
	rand.Read(seed)
	if err := show(seed); err != nil {
		return err
	}
	step, err := confirm(seed)
	if err != nil {
		return err
	}
	if err := store(home, seed, ledger{UsedStep: step, PeriodSeconds: int64(period.Seconds())}); err != nil {
		return err
	}
	if period == 0 {
		fmt.Println("Enrolled. A code given in the chat now approves one waiting operation.")
	} else {
		fmt.Printf("Enrolled. A code given in the chat now allows that client for %s.\n", owner.FormatPeriod(period))
	}
	return nil
}

func show(seed []byte) error {
	key := base32.StdEncoding.EncodeToString(seed)
	host, err := os.Hostname()
	if err != nil {
		host = "device"
	}
	if err := qrcode.Print(os.Stdout, "otpauth://totp/Holdfast:"+url.PathEscape(host)+"?issuer=Holdfast&secret="+key); err != nil {
		return err
	}
	fmt.Printf("Add this to an authenticator app, by QR code or as a time-based key:\n\n    %s\n\n", key)
	return nil
}

func confirm(seed []byte) (step int64, err error) {
	const tries = 3
	lines := bufio.NewScanner(os.Stdin)
	for range tries {
		fmt.Fprint(os.Stderr, "Code that the app shows: ")
		if !lines.Scan() {
			break
		}
		if step, found := match(seed, lines.Text(), time.Now()); found {
			return step, nil
		}
		fmt.Fprintln(os.Stderr, "That is not it. Check that this machine's clock is right.")
	}
	return 0, errors.New("no code was confirmed, so nothing has changed")
}

func store(home string, seed []byte, fresh ledger) error {
	unlock, err := lock(context.Background(), home)
	if err != nil {
		return err
	}
	defer unlock()
	if err := fresh.save(home); err != nil {
		return err
	}
	return vault.Open(home).SetTOTPSeed(seed)
}

// RemoveCommand is holdfast authenticator remove.
type RemoveCommand struct{}

// Run deletes the seed.
func (RemoveCommand) Run() error {
	home, err := config.HomePath()
	if err == nil {
		err = vault.Open(home).DeleteTOTPSeed()
	}
	if err == nil {
		fmt.Println("This machine accepts no authenticator codes.")
	}
	return err
}
