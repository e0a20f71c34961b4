package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/transfer"
	"github.com/holdfast/holdfast/protocol"
)

type transferRequest struct {
	Path string `json:"path"`
	// File is raw so that a client may add to it.
	File json.RawMessage `json:"file"`
}

type transferResult struct {
	Path      string `json:"path"`
	Size      int64  `json:"size"`
	URL       string `json:"url,omitempty"`
	ExpiresAt string `json:"expiresAt,omitempty"`
}

func (w *Workspace) planTransfer(_ action.Call, request transferRequest) (action.Plan, error) {
	name, err := w.parse(request.Path)
	refused := action.Plan{Audit: fmt.Sprintf("transfer %.1024q", request.Path)}
	if err != nil {
		return refused, err
	}
	set := roots.NewBareSet()
	defer set.Close()
	shown := roots.Describe(name, set.Resolve)
	if request.File == nil {
		_, _, err := w.urlPrefix()
		return action.Plan{
			Lane: lane, Audit: "hand out " + name.String(),
			Summary: fmt.Sprintf("hand out %s to whoever has its download URL, for %.0f minutes", shown, transfer.URLLifetime.Minutes()),
			Start:   func(context.Context) (action.Wait, error) { return w.handOut(name) },
		}, err
	}
	var file struct {
		URL string `json:"download_url"`
	}
	if json.Unmarshal(request.File, &file) != nil || file.URL == "" {
		return refused, protocol.Errorf(protocol.InvalidArgument, "file needs a download_url. To get a link to path, leave file out.")
	}
	if roots.NamesFolder(request.Path) {
		return refused, protocol.Errorf(protocol.InvalidArgument, "path names a folder. Add the file's name.")
	}
	if _, err := transfer.CheckURL(file.URL); err != nil {
		return refused, err
	}
	return action.Plan{
		Lane: lane, Audit: "save " + name.String(), Summary: fmt.Sprintf("save %s from %s", shown, file.URL),
		Start: func(ctx context.Context) (action.Wait, error) { return w.save(ctx, name, file.URL) },
	}, name.Writable()
}

// save starts a download. It returns, and so frees the lane, once the server has answered.
func (w *Workspace) save(ctx context.Context, name roots.Name, address string) (action.Wait, error) {
	at, release, err := w.open(name)
	if err != nil {
		return nil, err
	}
	if err = at.Writable(); err == nil && at.Info != nil {
		err = roots.Explain(name, fs.ErrExist)
	}
	// The download outlives this function's context, and ends with the wait's.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, end)()
	var body io.ReadCloser
	if err == nil {
		body, err = w.options.Fetcher.Open(life, address)
	}
	if err != nil {
		end()
		release()
		return nil, err
	}
	return func(ctx context.Context) (*protocol.Result, error) {
		defer release()
		defer end()
		defer body.Close()
		defer context.AfterFunc(ctx, end)()
		return store(at, body)
	}, nil
}

func store(at roots.Path, body io.Reader) (*protocol.Result, error) {
	draft, err := at.Draft(body)
	if err != nil {
		return nil, err
	}
	defer draft.Discard()
	removeFolders, err := at.MakeParents()
	if err != nil {
		return nil, err
	}
	if err := draft.Move(at); err != nil {
		removeFolders()
		return nil, err
	}
	info, err := at.Dir.Lstat(at.Rel)
	if err != nil {
		return nil, roots.Explain(at.Name, err)
	}
	return protocol.NewResult(transferResult{Path: at.String(), Size: info.Size()}, fmt.Sprintf("Saved %s (%d bytes).", at, info.Size()))
}

// urlPrefix returns a download URL without its token, and the key that makes tokens.
// Its error says why there can be no such URL.
func (w *Workspace) urlPrefix() (prefix string, key protocol.FileLinkKey, err error) {
	var relay, device string
	if w.options.Relay != nil {
		relay, device, key = w.options.Relay()
	}
	switch {
	case relay == "" || device == "":
		return "", "", protocol.Errorf(protocol.Forbidden, "links are served by a relay, and this connection has none. The file is on this machine already: give the user its path.")
	case !w.options.Settings().DownloadURLs:
		return "", "", protocol.Errorf(protocol.Forbidden, "handing out files is off. The user can turn it on with \"fileLinks\": true in Holdfast's config.json.")
	}
	return strings.TrimSuffix(relay, "/") + protocol.FileLinkPath + url.PathEscape(device) + "/", key, nil
}

func (w *Workspace) handOut(name roots.Name) (action.Wait, error) {
	prefix, key, err := w.urlPrefix()
	if err != nil {
		return nil, err
	}
	at, release, err := w.open(name)
	if err != nil {
		return nil, err
	}
	defer release()
	token, offer, err := w.offers.Add(at, key)
	if err != nil {
		return nil, err
	}
	result := transferResult{at.String(), offer.Info.Size(), prefix + token, offer.Expires.UTC().Format(time.RFC3339)}
	return action.Finished(protocol.NewResult(result,
		fmt.Sprintf("%s (%d bytes) is at %s until %s, or until it changes.", at, result.Size, result.URL, result.ExpiresAt))), nil
}

// StreamFile is the action.Stream named protocol.FileStream.
func (w *Workspace) StreamFile(_ context.Context, args json.RawMessage, out io.Writer) error {
	var request protocol.FileRequest
	if err := json.Unmarshal(args, &request); err != nil {
		return err
	}
	offer, ok := w.offers.Find(request.Token)
	if !ok || !w.options.Settings().DownloadURLs {
		return errors.New("no such link")
	}
	at, release, err := w.open(offer.Name)
	if err != nil {
		return err
	}
	defer release()
	return offer.Send(at, out)
}
