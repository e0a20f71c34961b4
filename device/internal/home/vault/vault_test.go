package vault

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"testing"
)

var testPairing = Pairing{URL: "https://relay.example", DeviceID: "desk", Token: "the-token"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func paired(t *testing.T) Vault {
	t.Helper()
	v := Open(t.TempDir())
	must(t, v.SavePairing(testPairing))
	return v
}

func wantRefusal(t *testing.T, v Vault, want string) {
	t.Helper()
	if _, err := v.Pairing(); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrNotPaired) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestPairing(t *testing.T) {
	v := paired(t)
	if got, err := v.Pairing(); got != testPairing {
		t.Errorf("got %v, %v", got, err)
	}
	must(t, v.DeletePairing())
	must(t, v.DeletePairing())
	if _, err := v.Pairing(); !errors.Is(err, ErrNotPaired) {
		t.Errorf("after deleting: %v", err)
	}
}

func TestPairingPrintsWithoutToken(t *testing.T) {
	var b bytes.Buffer
	fmt.Fprintf(&b, "%v %+v", testPairing, &testPairing)
	slog.New(slog.NewJSONHandler(&b, nil)).Info("paired", "pairing", testPairing)
	if strings.Contains(b.String(), testPairing.Token) {
		t.Error(b.String())
	}
}

func TestSecretsAreApartFromPairingAndSeed(t *testing.T) {
	v := paired(t)
	must(t, v.SetTOTPSeed([]byte{0, 1, 255}))
	for _, name := range []string{"pairing", "totp", "NUL"} {
		if _, err := v.Secret(name); !errors.Is(err, ErrNotFound) {
			t.Errorf("Secret(%s): %v", name, err)
		}
		must(t, v.SetSecret(name, "pä55"))
		if got, err := v.Secret(strings.ToUpper(name)); got != "pä55" {
			t.Errorf("Secret(%s) = %q, %v", name, got, err)
		}
	}
	if seed, err := v.TOTPSeed(); !bytes.Equal(seed, []byte{0, 1, 255}) {
		t.Errorf("seed %v, %v", seed, err)
	}
	for _, name := range []string{"", "../pairing", "a/b", "a b", "a:b", strings.Repeat("x", 65)} {
		if v.SetSecret(name, "x") == nil {
			t.Errorf("accepted the name %q", name)
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	encode := func(r record) string {
		raw, err := json.Marshal(r)
		must(t, err)
		return string(raw)
	}
	data := []byte("not a pairing")
	sum := crc32.ChecksumIEEE(data)
	foreign := "is damaged"
	if runtime.GOOS == "windows" {
		foreign = "another user or machine"
	}
	for content, want := range map[string]string{
		"":                                       "is damaged; pair again",
		`{"version":1,"prot`:                     "is damaged",
		`{"version":2,"data":{}}`:                "upgrade Holdfast",
		encode(record{1, protection, data, 7}):   "is damaged",
		encode(record{1, "other", data, sum}):    "another operating system",
		encode(record{1, protection, data, sum}): foreign,
	} {
		v := paired(t)
		must(t, os.WriteFile(v.pairing().path, []byte(content), 0o600))
		wantRefusal(t, v, want)
		must(t, v.SavePairing(testPairing))
	}
}

func TestProtection(t *testing.T) {
	v := paired(t)
	path := v.pairing().path
	if runtime.GOOS == "windows" {
		raw, err := os.ReadFile(path)
		must(t, err)
		var r record
		must(t, json.Unmarshal(raw, &r))
		if len(r.Data) == 0 || bytes.Contains(r.Data, []byte(testPairing.Token)) {
			t.Error("the token is not encrypted")
		}
		return
	}
	for name, want := range map[string]os.FileMode{path: 0o600, v.dir: 0o700} {
		if info, _ := os.Stat(name); info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
	must(t, os.Chmod(path, 0o644))
	wantRefusal(t, v, "chmod 600")
	if os.Geteuid() == 0 {
		must(t, os.Chown(path, 12345, 12345))
		wantRefusal(t, v, "another user")
	}
}

// Every later release must read this file.
func TestFormat1(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("DPAPI's output cannot move between machines")
	}
	v := paired(t)
	e, err := v.secret("a")
	must(t, err)
	must(t, os.WriteFile(e.path, []byte(`{"version":1,"protection":"mode","data":"MTIzNDU2Nzg5","crc32":3421780262}`), 0o600))
	if got, err := v.Secret("a"); got != "123456789" {
		t.Errorf("got %q, %v", got, err)
	}
}
