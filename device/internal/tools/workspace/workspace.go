// Package workspace implements the file tools, over the folders that the
// operator approved.
//
// Permissions are read afresh when a call is planned and again when it starts,
// so one that waited for approval cannot outlive them.
package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/edit"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/transfer"
	"github.com/holdfast/holdfast/protocol"
)

const (
	// lane orders every effect on files.
	lane = "files"

	defaultBudget = 24 << 10
	minBudget     = 256
	maxBudget     = 256 << 10
)

// Settings is what the operator allows at one moment.
type Settings struct {
	Roots []roots.Root
	// DownloadURLs allows handing files out.
	DownloadURLs bool
}

// Options configures a Workspace.
type Options struct {
	// Settings is called for every call.
	Settings func() Settings
	// Home is Holdfast's home folder, which no tool reaches. It holds the trash
	// and the journals of edits.
	Home string
	// Private lists any folders of state outside Home.
	Private []string
	// Relay gives the relay's public URL, and this device's name and key there. It
	// is nil, or gives empty strings, where there is no relay.
	Relay   func() (url, device string, key protocol.FileLinkKey)
	Fetcher transfer.Fetcher
	// Warn, if set, tells the owner what became of an interrupted batch of edits.
	Warn func(format string, args ...any)
}

// Workspace serves the file tools. It is safe for concurrent use.
type Workspace struct {
	options Options
	store   edit.Store
	offers  transfer.Offers
}

// New returns a Workspace, having settled any batch of edits that a killed
// process left. It holds nothing open between calls.
func New(options Options) *Workspace {
	w := &Workspace{options: options, store: edit.Store{Trash: filepath.Join(options.Home, "trash"), Journals: filepath.Join(options.Home, "edits")}}
	w.recoverEdits()
	return w
}

func (w *Workspace) recoverEdits() {
	for _, notice := range w.store.Recover() {
		if w.options.Warn != nil {
			w.options.Warn("%s", notice)
		}
	}
}

// Capabilities lists those that the current settings make usable.
func (w *Workspace) Capabilities() []protocol.Capability {
	settings := w.options.Settings()
	switch {
	case len(settings.Roots) == 0:
		return nil
	case slices.ContainsFunc(settings.Roots, func(root roots.Root) bool { return root.Write }):
		return []protocol.Capability{protocol.Files, protocol.FileEdits, protocol.FileTransfers}
	case settings.DownloadURLs && w.options.Relay != nil:
		return []protocol.Capability{protocol.Files, protocol.FileTransfers}
	}
	return []protocol.Capability{protocol.Files}
}

// Handlers returns the handlers by entry name.
func (w *Workspace) Handlers() map[string]action.Handler {
	return map[string]action.Handler{
		protocol.FileRead:      action.Typed(w.planRead),
		protocol.FileSearch:    action.Typed(w.planSearch),
		protocol.ProjectStatus: action.Typed(w.planStatus),
		protocol.FileEdit:      w.planEdit,
		protocol.FileTransfer:  action.Typed(w.planTransfer),
	}
}

// HostFolder turns a shell's working folder, if it is written as /ROOT/..., into
// the machine's path. See [roots.HostFolder].
func (w *Workspace) HostFolder(folder string) (string, error) {
	return roots.HostFolder(w.options.Settings().Roots, folder)
}

func (w *Workspace) parse(path string) (roots.Name, error) {
	return roots.Parse(w.options.Settings().Roots, "", path)
}

// newSet starts every use of the roots. Several processes can share a home, so one
// may have been killed during a batch at any time.
func (w *Workspace) newSet() (*roots.Set, error) {
	w.recoverEdits()
	return roots.NewSet(append([]string{w.options.Home}, w.options.Private...), w.store.Trash)
}

// open resolves a name that was parsed earlier, if its root is still approved.
// The caller releases the path.
func (w *Workspace) open(name roots.Name) (at roots.Path, release func(), err error) {
	if !slices.Contains(w.options.Settings().Roots, name.Root) {
		return at, nil, errRootsChanged()
	}
	set, err := w.newSet()
	if err != nil {
		return at, nil, err
	}
	if at, err = set.Resolve(name); err != nil {
		set.Close()
		return at, nil, err
	}
	return at, set.Close, nil
}

func errRootsChanged() error {
	return protocol.Errorf(protocol.Forbidden, "the user has changed the roots since this call was made. file_read of / lists them.")
}

// query plans a read of one path, which ends by the call's deadline.
func query[R fmt.Stringer](w *Workspace, call action.Call, name roots.Name, summary string,
	read func(context.Context, roots.Path) (R, error),
) action.Plan {
	plan := action.Query(summary, func(ctx context.Context) (*protocol.Result, error) {
		at, release, err := w.open(name)
		if err != nil {
			return nil, err
		}
		defer release()
		if !call.Deadline.IsZero() {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, call.Deadline)
			defer cancel()
		}
		result, err := read(ctx, at)
		if err != nil {
			return nil, err
		}
		return protocol.NewResult(result, result.String())
	})
	plan.Audit = name.String()
	return plan
}

func budget(maxBytes int) int {
	if maxBytes <= 0 {
		return defaultBudget
	}
	return min(max(maxBytes, minBudget), maxBudget)
}
