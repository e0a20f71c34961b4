// Package launcher serves the scripts that bring Holdfast to a new machine,
// and the binaries that they download.
//
// Each script carries the SHA-256 and commit of the binaries, and runs nothing
// that differs. Addresses in a script come from Config alone, never from a
// request. Nothing served here is secret, so nothing needs a sign-in.
package launcher

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/protocol/build"
)

// Config says what a Server offers.
type Config struct {
	// URL is the relay's public origin.
	URL string
	// Dir is a folder made by the release command. Without one, only the
	// running executable is offered.
	Dir string
}

// A Server answers /start.sh, /start.ps1, /install.sh, /install.ps1,
// /download/NAME, and /release.json, from which devices upgrade themselves.
type Server struct {
	url      string
	version  string
	manifest func() (build.Manifest, error)
	path     func(name string) string // of a binary in the manifest
}

// New returns a Server, or says what is wrong with config.Dir.
func New(config Config) (*Server, error) {
	s := &Server{url: strings.TrimRight(config.URL, "/"), version: build.Version()}
	if config.Dir == "" {
		executable, err := os.Executable()
		if err != nil {
			return nil, fmt.Errorf("find the running executable: %w", err)
		}
		s.path = func(string) string { return executable }
		// Hashing it would slow every start, and most runs never serve it.
		s.manifest = sync.OnceValues(func() (build.Manifest, error) { return describe(executable) })
		return s, nil
	}
	manifest, err := build.ReadManifest(config.Dir)
	if err != nil {
		return nil, fmt.Errorf(`HOLDFAST_BINARIES: %w; unset it, or name a folder made by "go run ./deploy/release"`, err)
	}
	if manifest.Commit != build.Commit() {
		slog.Warn("HOLDFAST_BINARIES is from another commit than this relay", "binaries", manifest.Commit, "relay", build.Commit())
	}
	s.version = manifest.Version
	s.path = func(name string) string { return filepath.Join(config.Dir, name) }
	s.manifest = func() (build.Manifest, error) { return manifest, nil }
	return s, nil
}

// Version is that of the binaries on offer.
func (s *Server) Version() string { return s.version }

// describe returns the manifest of the running executable.
func describe(executable string) (build.Manifest, error) {
	digest, err := build.Digest(executable)
	return build.Manifest{
		Version:  build.Version(),
		Commit:   build.Commit(),
		Go:       runtime.Version(),
		Binaries: map[string]string{build.BinaryName("holdfast", runtime.GOOS, runtime.GOARCH): digest},
	}, err
}

// Register adds the Server's routes to mux.
func (s *Server) Register(mux *http.ServeMux) {
	for _, script := range Scripts() {
		mux.HandleFunc("GET /"+string(script), func(w http.ResponseWriter, _ *http.Request) { s.serveScript(w, script) })
	}
	mux.HandleFunc("GET /download/{name}", s.serveBinary)
	mux.HandleFunc("GET /"+build.ManifestFile, s.serveManifest)
}

func (s *Server) serveManifest(w http.ResponseWriter, _ *http.Request) {
	manifest, err := s.manifest()
	if err != nil {
		unreadable(w, err)
		return
	}
	setHeaders(w, "application/json")
	_ = json.NewEncoder(w).Encode(manifest) // the device has gone
}

func (s *Server) serveScript(w http.ResponseWriter, script Script) {
	manifest, err := s.manifest()
	if err != nil {
		unreadable(w, err)
		return
	}
	setHeaders(w, "text/plain; charset=utf-8")
	fmt.Fprint(w, script.Render(Settings{Relay: s.url, Downloads: s.url + "/download", Manifest: manifest}))
}

func (s *Server) serveBinary(w http.ResponseWriter, r *http.Request) {
	manifest, err := s.manifest()
	if err != nil {
		unreadable(w, err)
		return
	}
	name := r.PathValue("name")
	digest, ok := manifest.Binaries[name]
	if !ok {
		http.Error(w, `This relay has no such binary. To offer every platform, run the container image, or set HOLDFAST_BINARIES to a folder made by "go run ./deploy/release".`, http.StatusNotFound)
		return
	}
	file, err := os.Open(s.path(name))
	if err != nil {
		unreadable(w, err)
		return
	}
	defer file.Close()
	setHeaders(w, "application/octet-stream")
	w.Header().Set("ETag", `"`+digest+`"`)
	http.ServeContent(w, r, name, time.Time{}, file)
}

func setHeaders(w http.ResponseWriter, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// A proxy that kept an old binary would fail the new script's digest.
	w.Header().Set("Cache-Control", "no-cache")
}

func unreadable(w http.ResponseWriter, err error) {
	slog.Error("cannot read a device binary", "error", err)
	http.Error(w, "The relay cannot read its device binaries. Its log says why.", http.StatusInternalServerError)
}
