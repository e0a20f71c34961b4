package relay

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/holdfast/holdfast/relay/internal/admin"
	"github.com/holdfast/holdfast/relay/internal/store"
)

type backupCommand struct {
	File string `arg:"" help:"The file to create. It holds the relay's keys and recent results."`
}

func (cmd backupCommand) Run(defaultData DefaultData) error {
	settings, err := ReadSettings(defaultData)
	if err != nil {
		return err
	}
	if cmd.File == "-" {
		return errors.New("a backup is read back to verify it, so it needs a file. Give a file's name")
	}
	if err := admin.Backup(settings.Data, cmd.File); err != nil {
		return fmt.Errorf("back up to %s: %w", cmd.File, err)
	}
	fmt.Printf("Saved and verified %s. It holds the relay's keys and recent results: keep it private.\n", cmd.File)
	return nil
}

type restoreCommand struct {
	File      string `arg:"" help:"A backup, or a copy of a stopped relay's holdfast.db."`
	NextStart bool   `help:"Verify it now, and restore it when the relay next starts. For a relay that cannot be stopped first."`
}

func (cmd restoreCommand) Run(defaultData DefaultData) error {
	settings, err := ReadSettings(defaultData)
	if err != nil {
		return err
	}
	noteUnused(settings.Data)
	if cmd.NextStart {
		if err := store.Stage(settings.Data, cmd.File); err != nil {
			return cmd.failed(err)
		}
		fmt.Printf("Verified %s. Restart the relay to restore it in %s.\n", cmd.File, settings.Data)
		return nil
	}
	restored, err := admin.Restore(settings.Data, cmd.File)
	if errors.Is(err, store.ErrLocked) {
		return errors.New("the relay is running, so nothing was restored. Stop it first, or add --next-start and then restart it")
	}
	if err != nil {
		return cmd.failed(err)
	}
	fmt.Printf("Restored %s in %s. Each client must sign in again.\nPaired devices: %s.\n",
		cmd.File, settings.Data, cmp.Or(strings.Join(restored.Devices, ", "), "none"))
	if restored.Replaced != "" {
		fmt.Printf("The previous database is kept as %s. Its results are erased when the relay starts.\n", restored.Replaced)
	}
	if !restored.Merged {
		fmt.Fprintln(os.Stderr, admin.Unmerged)
	}
	return nil
}

func (cmd restoreCommand) failed(err error) error {
	return fmt.Errorf("restore %s: %w. The relay's database was not changed", cmd.File, err)
}
