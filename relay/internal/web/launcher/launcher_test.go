package launcher

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode"

	"github.com/holdfast/holdfast/protocol/build"
)

func get(handler http.Handler, path string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, "http://forged.example"+path, nil)
	request.Header.Set("X-Forwarded-Host", "forged.example")
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}

func TestScriptsTakeTheirAddressFromTheConfiguration(t *testing.T) {
	f := newFixture(t, runtime.GOOS, nil)
	for _, script := range Scripts() {
		text := get(f.mux, "/"+string(script)).Body.String()
		wantText(t, text, "'"+f.url+"'")
		if strings.Contains(text, "forged") || strings.Contains(text, "'@") {
			t.Errorf("%s holds the request's host or a placeholder:\n%s", script, text)
		}
		// PowerShell 5.1 guesses a release's encoding, and sh takes CR for text.
		if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || r == '\r' }) {
			t.Errorf("%s is not plain ASCII with LF line ends", script)
		}
	}
}

func TestOnlyTheManifestsBinariesAreServed(t *testing.T) {
	f := newFixture(t, runtime.GOOS, nil)
	must(t, os.WriteFile(filepath.Join(f.binaries, "holdfast-notes"), nil, 0o600))
	for _, name := range []string{"holdfast-notes", build.ManifestFile, "..%2f..%2fetc%2fpasswd", "holdfast-plan9-386"} {
		if got := get(f.mux, "/download/"+name); got.Code != http.StatusNotFound {
			t.Errorf("%s: status %d, want 404", name, got.Code)
		}
	}
}

func TestWithoutAFolderTheRunningExecutableIsServed(t *testing.T) {
	server, err := New(Config{URL: "https://relay.example"})
	must(t, err)
	mux := http.NewServeMux()
	server.Register(mux)
	executable, err := os.Executable()
	must(t, err)
	want, err := os.ReadFile(executable)
	must(t, err)
	digest, err := build.Digest(executable)
	must(t, err)

	name := build.BinaryName("holdfast", runtime.GOOS, runtime.GOARCH)
	if !bytes.Equal(get(mux, "/download/"+name).Body.Bytes(), want) {
		t.Error("the download is not the running executable")
	}
	wantText(t, get(mux, "/start.sh").Body.String(), digest+" "+name)
	wantText(t, get(mux, "/start.sh").Body.String(), "commit='"+build.Commit()+"'")
	wantText(t, get(mux, "/download/holdfast-plan9-386").Body.String(), "HOLDFAST_BINARIES")
}

func TestABadFolderIsRefusedAtStart(t *testing.T) {
	digest := strings.Repeat("a", 64)
	for manifest, want := range map[string]string{
		``:                     build.ManifestFile,
		`{"commit":`:           "unexpected end",
		`{"commit": "c0ffee"}`: "no binaries",
		`{"commit": "c", "binaries": {"holdfast-linux-amd64": "` + digest + `"}}`: "holdfast-linux-amd64",
		`{"commit": "c", "binaries": {"holdfast-/../../key": "` + digest + `"}}`:  "not the name of a binary",
		`{"commit": "c", "binaries": {"holdfast-linux-amd64": "abc"}}`:            "not a SHA-256",
	} {
		dir := t.TempDir()
		if manifest != "" {
			must(t, os.WriteFile(filepath.Join(dir, build.ManifestFile), []byte(manifest), 0o600))
		}
		_, err := New(Config{URL: "https://relay.example", Dir: dir})
		if err == nil {
			t.Fatalf("accepted %s", manifest)
		}
		wantText(t, err.Error(), want)
		wantText(t, err.Error(), "HOLDFAST_BINARIES")
	}
}
