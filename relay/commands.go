package relay

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/relay/internal/admin"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// Command is "holdfast relay". It needs a context and a DefaultData bound.
type Command struct {
	Serve        serveCommand        `cmd:"" default:"1" help:"Run the relay, configured by its HOLDFAST_ variables. This is the default."`
	Claim        claimCommand        `cmd:"" help:"Print a link that adds a passkey as the owner's."`
	Owner        ownerCommand        `cmd:"" help:"Move the owner between passkeys and GitHub."`
	AddDevice    addDeviceCommand    `cmd:"" help:"Pair a device and print its credential."`
	RemoveDevice removeDeviceCommand `cmd:"" help:"Revoke a device's credential and close its link."`
	Devices      devicesCommand      `cmd:"" help:"List the paired devices."`
	RevokeAll    revokeAllCommand    `cmd:"" help:"End every client's access and sign the owner's browsers out. Devices stay paired."`
	Backup       backupCommand       `cmd:"" help:"Copy the relay's database to a new file."`
	Restore      restoreCommand      `cmd:"" help:"Replace the relay's database with a backup. Every client must then sign in again."`
	Check        checkCommand        `cmd:"" help:"Check the settings. It changes nothing."`
	Health       healthCommand       `cmd:"" help:"Exit 0 if the relay answers: the one on HOLDFAST_LISTEN, or else that of holdfast up."`
}

// Help gives the example that ends the command's help.
func (Command) Help() string {
	return "The relay needs HOLDFAST_URL, listens on HOLDFAST_LISTEN (:8080) and keeps its database in HOLDFAST_DATA. " +
		"Its owner signs in with a passkey, or with GitHub if HOLDFAST_OWNER, HOLDFAST_GITHUB_CLIENT_ID and HOLDFAST_GITHUB_CLIENT_SECRET are set.\n\n" +
		"The other commands work whether or not the relay is running.\n\nExample:\n\n" +
		"  holdfast relay add-device laptop | holdfast pair https://relay.example.com --token-stdin"
}

type serveCommand struct{}

func (serveCommand) Run(ctx context.Context, defaultData DefaultData) error {
	settings, err := ReadSettings(defaultData)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	relay, err := Open(ctx, Config{Settings: settings, Catalogue: protocol.Standard(), Log: log})
	if err != nil {
		return err
	}
	if relay.Unclaimed() {
		log.Warn("nobody can sign in yet; run `holdfast relay claim` here, and open the link that it prints")
	}
	return relay.Serve(ctx)
}

func administer(defaultData DefaultData, request admin.Request) (admin.Response, error) {
	settings, err := ReadSettings(defaultData)
	if err != nil {
		return admin.Response{}, err
	}
	noteUnused(settings.Data)
	request.Settings = settings.OAuth
	return admin.Do(settings.Data, request)
}

// noteUnused warns of a command that lacks the relay's variables, and so would
// seem to work, on nothing.
func noteUnused(data string) {
	if _, err := os.Lstat(filepath.Join(data, store.FileName)); errors.Is(err, fs.ErrNotExist) {
		fmt.Fprintf(os.Stderr, "No relay has run in %s yet. If yours keeps its data elsewhere, set HOLDFAST_DATA and run this again.\n", data)
	}
}

type addDeviceCommand struct {
	Name string `arg:"" help:"What clients will know the device as."`
}

func (cmd addDeviceCommand) Run(defaultData DefaultData) error {
	response, err := administer(defaultData, admin.Request{Verb: admin.AddDevice, Name: cmd.Name})
	if err != nil {
		return err
	}
	_, err = fmt.Println(response.Credential)
	return err
}

type removeDeviceCommand struct {
	Name string `arg:"" help:"The device, as the devices command lists it."`
}

func (cmd removeDeviceCommand) Run(defaultData DefaultData) error {
	if _, err := administer(defaultData, admin.Request{Verb: admin.RemoveDevice, Name: cmd.Name}); err != nil {
		return err
	}
	fmt.Printf("Removed %s.\n", cmd.Name)
	return nil
}

type devicesCommand struct{}

func (devicesCommand) Run(defaultData DefaultData) error {
	response, err := administer(defaultData, admin.Request{Verb: admin.ListDevices})
	if err != nil {
		return err
	}
	if len(response.Devices) == 0 {
		fmt.Fprintln(os.Stderr, "No device is paired. Run `holdfast pair URL` on one, or `holdfast relay add-device NAME` here.")
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "DEVICE\tSTATE\tLAST SEEN\tOS\tVERSION\tPROFILES")
	for _, device := range response.Devices {
		state, seen := "offline", "never"
		if device.Online {
			state = "online"
		}
		if !device.LastSeen.IsZero() {
			seen = device.LastSeen.Format(time.RFC3339)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", device.ID, state, seen,
			cell(device.OS), cell(device.Build), cell(strings.Join(device.Profiles, ",")))
	}
	return table.Flush()
}

// cell makes what a device said of itself harmless to the terminal.
func cell(text string) string {
	if text == "" {
		return "-"
	}
	quoted := fmt.Sprintf("%q", text)
	return quoted[1 : len(quoted)-1]
}

type revokeAllCommand struct{}

func (revokeAllCommand) Run(defaultData DefaultData) error {
	response, err := administer(defaultData, admin.Request{Verb: admin.RevokeAll})
	if err != nil {
		return err
	}
	fmt.Printf("Client grants ended: %d. Each client must sign in again.\n", response.Revoked)
	return nil
}

type healthCommand struct{}

func (healthCommand) Run(defaultData DefaultData) error {
	// Without a home there is no `holdfast up`, and the rest of the settings still hold.
	settings, err := ReadSettings(defaultData)
	if err == nil && variable(listenVariable) == "" {
		if up := admin.RunningUp(settings.Data); up != nil {
			settings.Listen = up.Listen
		}
	}
	return askHealth(settings.Listen)
}

func askHealth(listen string) error {
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return fmt.Errorf("HOLDFAST_LISTEN: %w", err)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{}}
	response, err := client.Get("http://" + net.JoinHostPort(host, port) + healthPath)
	if err != nil {
		return fmt.Errorf("the relay does not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the relay answers %s", response.Status)
	}
	return nil
}
