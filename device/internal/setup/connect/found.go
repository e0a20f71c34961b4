package connect

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// foundClients returns the names of the clients that have run as this user.
func foundClients() ([]string, error) {
	f, err := userFolders()
	return slices.DeleteFunc(clientNames(), func(name string) bool { return !clients()[name].hasRun(f) }), err
}

func clientNames() []string { return slices.Sorted(maps.Keys(clients())) }

func adviceForNone() string {
	return "Start yours once, or name it: " + strings.Join(clientNames(), ", ")
}

// list shows each client that is found, and whether it starts this program.
func (cmd Command) list() error {
	names, err := foundClients()
	if err != nil {
		return err
	}
	if len(names) == 0 {
		fmt.Fprintln(os.Stderr, "No client was found.", adviceForNone())
		return nil
	}
	s, temporary := thisServer(cmd.Name)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, name := range names {
		c, state := clients()[name], "not connected"
		path, err := c.locate()
		var old, edited []byte
		if err == nil {
			old, edited, err = c.editFile(path, s)
		}
		switch {
		case temporary != nil:
			state = "found"
		case err != nil:
			state, path = "needs attention", "`holdfast connect "+name+"` says why"
		case string(old) == string(edited):
			state = "connected"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", name, c.title, state, path)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Add Holdfast to one with `holdfast connect NAME`, or to each with `holdfast connect all`.")
	return nil
}

// connectAll goes on past a client that cannot be connected.
func (cmd Command) connectAll(s server) error {
	names, err := foundClients()
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return errors.New("no client was found. " + adviceForNone())
	}
	var failures []error
	for _, name := range names {
		if err := cmd.connect(clients()[name], s); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("%d of %d clients could not be connected:\n%w", len(failures), len(names), errors.Join(failures...))
	}
	return nil
}
