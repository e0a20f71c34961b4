package upgrade

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/holdfast/holdfast/device/internal/home/proxy"
	"github.com/holdfast/holdfast/protocol/build"
)

const (
	// stallTimeout is how long a download may go without a byte. It has no other limit in time.
	stallTimeout = 30 * time.Second
	// largestProgram keeps a wrong answer from filling the disk.
	largestProgram = 512 << 20
)

var errStalled = fmt.Errorf("nothing arrived for %v", stallTimeout)

// get copies up to limit bytes of what the relay has at a path to out.
func (in Installation) get(ctx context.Context, path string, limit int64, out io.Writer, progress func(done, total int64)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, in.RelayURL+path, http.NoBody)
	if err != nil {
		return err
	}
	response, err := proxy.Client(in.Proxy, nil).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return statusError(response.StatusCode)
	}
	done, total := int64(0), max(response.ContentLength, 0)
	_, err = io.Copy(writerFunc(func(data []byte) (int, error) {
		stall.Reset(stallTimeout)
		done += int64(len(data))
		progress(done, total)
		return out.Write(data)
	}), io.LimitReader(response.Body, limit))
	return err
}

type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("it answers %d %s", int(e), http.StatusText(int(e)))
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (in Installation) fetchManifest(ctx context.Context) (manifest build.Manifest, err error) {
	var text bytes.Buffer
	err = in.get(ctx, "/"+build.ManifestFile, 64<<10, &text, func(int64, int64) {})
	if errors.Is(err, statusError(http.StatusNotFound)) {
		return manifest, errors.New("the relay is too old to offer upgrades. Upgrade the relay first")
	}
	if err == nil && (json.Unmarshal(text.Bytes(), &manifest) != nil || len(manifest.Binaries) == 0) {
		err = errors.New("what answers there is not a Holdfast relay")
	}
	if err != nil {
		return manifest, fmt.Errorf("cannot ask %s for its version: %w", in.RelayURL, err)
	}
	return manifest, nil
}

// download leaves a checked copy at file.staged(), beside the program that it will replace.
func (in Installation) download(ctx context.Context, file programFile, progress func(done, total int64)) error {
	info, err := os.Stat(file.path)
	if err != nil {
		return err
	}
	_ = os.Remove(file.staged()) // left by an upgrade that was killed
	staged, err := os.OpenFile(file.staged(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if failure, failed := errors.AsType[*os.PathError](err); failed {
		return fmt.Errorf("cannot write to %s: %w. Upgrade it in the way that it was installed", filepath.Dir(file.path), failure.Err)
	}
	defer staged.Close()
	sum := sha256.New()
	if err := in.get(ctx, "/download/"+file.name, largestProgram, io.MultiWriter(staged, sum), progress); err != nil {
		return fmt.Errorf("cannot download %s: %w", file.name, err)
	}
	if digest := hex.EncodeToString(sum.Sum(nil)); digest != file.digest {
		return fmt.Errorf("the download's SHA-256 is %s, not %.64s, so it was not run. Try again; if it happens twice, something is changing the download",
			digest, file.digest)
	}
	return errors.Join(staged.Chmod(info.Mode().Perm()), staged.Sync(), staged.Close())
}
