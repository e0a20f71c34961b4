package sessions

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestRunFindsOrOpensASessionByName(t *testing.T) {
	t.Parallel()
	m, home := newManager(t, "bash", map[string]string{"a/b/file": ""})
	r := rig{t: t}
	run := func(command string, opts OpenOptions) View {
		t.Helper()
		v := r.view(m.Run(t.Context(), command, RunOptions{OpenOptions: opts}, longWait))
		r.Session, _ = m.Get(v.SessionID)
		return v
	}
	r.is(run("v=1; pwd", OpenOptions{Cwd: "a"}), home+"/a\n", 0)
	first := r.Session
	r.is(run("echo $v; pwd", OpenOptions{Cwd: "b"}), "1\n"+home+"/a/b\n", 0)
	r.is(run("echo $v", OpenOptions{Name: "other"}), "\n", 0)
	if s, err := m.Get("bash"); s != first || err != nil {
		t.Errorf("the profile's name gives %v, %v", s, err)
	}
	info := m.List()[0]
	if info.Name != "bash" || info.Cwd != home+"/a/b" || info.Command != "echo $v; pwd" || info.State != StateIdle || info.Cursor == 0 || info.CommandAt.IsZero() {
		t.Errorf("the list has %+v", info)
	}
	first.Close(t.Context())
	if r.is(run("echo $v", OpenOptions{}), "\n", 0); r.Session == first {
		t.Error("a closed session was used again")
	}
}

func TestAFolderThatVanishesStopsTheCommand(t *testing.T) {
	eachShell(t, "bash zsh pwsh", func(t *testing.T, r rig) {
		r.wsl = true // its folders cannot be checked beforehand
		op, err := r.StartRunIn("nowhere", "echo ran", longWait)
		must(t, err)
		v := op.Wait(t.Context())
		if r.has(v, "nowhere", 1); strings.Contains(v.Output, "ran\n") {
			t.Errorf("got %q", v.Output)
		}
		must(t, os.Mkdir(filepath.Join(r.home, "a [b]"), 0o700))
		op, err = r.StartRunIn("a [b]", "echo ran", longWait)
		must(t, err)
		v = op.Wait(t.Context())
		if r.is(v, "ran\n", 0); v.Cwd != filepath.Join(r.home, "a [b]") {
			t.Errorf("cwd is %q", v.Cwd)
		}
	})
}

func TestConcurrentRunsShareOneNewSession(t *testing.T) {
	t.Parallel()
	m, _ := newManager(t, "bash", nil)
	var group sync.WaitGroup
	for range 10 {
		group.Go(func() {
			if _, err := m.Run(t.Context(), "true", RunOptions{}, longWait); err != nil && !errors.Is(err, ErrSessionBusy) {
				t.Error(err)
			}
		})
	}
	if group.Wait(); len(m.List()) != 1 {
		t.Errorf("got %+v", m.List())
	}
}

func TestTheManagersRefusals(t *testing.T) {
	t.Parallel()
	m, _ := newManager(t, "bash", nil)
	failure := func(_ *Session, err error) error { return err }
	s, err := m.Open(t.Context(), "bash", OpenOptions{Name: "one"})
	must(t, err)
	refused(t, failure(m.Open(t.Context(), "fish", OpenOptions{})), ErrUnknownProfile, "one of: bash")
	refused(t, failure(m.Open(t.Context(), "", OpenOptions{Name: "one"})), ErrInvalidArgument, s.ID())
	refused(t, failure(m.Open(t.Context(), "", OpenOptions{Name: "a\nb"})), ErrInvalidArgument, "printable")
	refused(t, failure(m.Open(t.Context(), "", OpenOptions{Cwd: "nowhere"})), ErrInvalidArgument, "nowhere")
	refused(t, failure(m.Get("")), ErrUnknownSession, "list")
	refused(t, m.Forget("one"), ErrSessionBusy, "close it first")

	config := Config{Profiles: map[string]Profile{"new": m.config.Profiles["bash"]}, MaxSessions: 1}
	must(t, m.Reconfigure(config))
	rig{s, t, ""}.check("echo kept", "kept\n", 0)
	refused(t, failure(m.Open(t.Context(), "", OpenOptions{})), ErrCapacity, "close one")
	_, err = m.Run(t.Context(), "true", RunOptions{Profile: "new", OpenOptions: OpenOptions{Name: "one"}}, longWait)
	refused(t, err, ErrInvalidArgument, "is a bash shell")
	config.DefaultProfile = "bash"
	refused(t, m.Reconfigure(config), ErrUnknownProfile, "one of: new")

	s.Close(t.Context())
	must(t, failure(m.Open(t.Context(), "", OpenOptions{})))
	must(t, m.Forget("one"))
	refused(t, failure(m.Get(s.ID())), ErrUnknownSession, s.ID())
	must(t, m.Shutdown(t.Context()))
	refused(t, failure(m.Open(t.Context(), "", OpenOptions{})), ErrShutDown, "")
}

func TestSixtyFourSessionsFit(t *testing.T) {
	t.Parallel()
	m, _ := newManager(t, "bash", nil)
	var err error
	for range 65 {
		_, err = m.StartOpen(t.Context(), "", OpenOptions{})
	}
	if refused(t, err, ErrCapacity, "64 sessions"); len(m.List()) != 64 {
		t.Errorf("%d are open", len(m.List()))
	}
}

func TestEventsComeInOrder(t *testing.T) {
	t.Parallel()
	m, home := newManager(t, "bash", nil)
	events := make(chan string, 100)
	defer m.Subscribe(func(e Event) { events <- string(e.Kind) + ":" + string(e.Session.State) })()
	r := openIn(t, m, home)
	r.run("read -rsp 'Password: ' p")
	r.Close(t.Context())
	must(t, m.Forget(r.ID()))
	var got []string
	for !slices.Contains(got, "forgotten:exited") {
		got = append(got, <-events)
	}
	if want := "opened:running state:idle state:running state:secret"; !strings.HasPrefix(strings.Join(got, " "), want) || got[len(got)-2] != "exited:exited" {
		t.Errorf("got %v", got)
	}
}

func TestAViewsJSON(t *testing.T) {
	got, err := json.Marshal([]View{{SessionID: "a", State: StateIdle, Output: "o", Cursor: 1, ExitCode: new(0), Cwd: "/", Screen: "s", Omitted: &Range{2, 3}, More: true, Hint: "h"}, {}})
	const want = `[{"sessionId":"a","state":"idle","output":"o","cursor":1,"exitCode":0,"cwd":"/","screen":"s","omitted":{"from":2,"to":3},"more":true,"hint":"h"},` +
		`{"sessionId":"","state":"","output":"","cursor":0}]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAViewerFollowsAndTypes(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		r.check(`printf '\033[31mred\033[0m\n'`, "red\n", 0)
		start := r.Repaint()
		if !bytes.Contains(start.Data, []byte("\x1b[31mred")) || start.Cols != DefaultCols {
			t.Errorf("the repaint is %q", start.Data)
		}
		follower := r.Follow(start.Cursor)
		r.view(r.Resize(t.Context(), 90, 20))
		if frame, err := follower.Next(t.Context()); err != nil || frame.Cols != 90 {
			t.Errorf("got %+v, %v", frame, err)
		}
		follower = r.Follow(start.Cursor)
		for _, key := range []byte("echo $((6 * 7))x\x7f\r") {
			must(t, r.Type([]byte{key}))
		}
		r.is(r.until(StateIdle), "42\n", 0)
		r.run("exit")
		var followed []byte
		for {
			frame, err := follower.Next(t.Context())
			if followed = append(followed, frame.Data...); errors.Is(err, io.EOF) {
				break
			}
			must(t, err)
		}
		raw := r.view(r.Read(t.Context(), ReadOptions{Cursor: &start.Cursor, Format: FormatRaw}, Wait{})).Output
		if string(followed) != raw || strings.Contains(raw, r.channel.Nonce) {
			t.Errorf("followed %q, but the stream is %q", followed, raw)
		}
	})
}

func TestCopyGivesACommandsWholeOutput(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		var log strings.Builder
		outcome, err := r.start(`seq 50000; printf '1%%\r100%%'; (exit 3)`).Copy(t.Context(), &log)
		must(t, err)
		if got := log.String(); !strings.HasPrefix(got, "1\n2\n") || !strings.HasSuffix(got, "\n50000\n100%") || strings.Count(got, "\n") != 50000 || *outcome.ExitCode != 3 {
			t.Errorf("got %d bytes and %+v", len(got), outcome)
		}

		// A copier that stalls is told what it missed, and stalls nobody.
		op := r.start("head -c 9000000 /dev/zero | tr '\\0' x; echo; echo last")
		r.until(StateIdle)
		log.Reset()
		outcome, err = op.Copy(t.Context(), &log)
		if must(t, err); outcome.Missed == 0 || !strings.HasPrefix(log.String(), "[... ") || !strings.HasSuffix(log.String(), "x\nlast\n") {
			t.Errorf("got %.60q and %+v", log.String(), outcome)
		}

		op = r.start("sleep 100")
		r.StartClose()
		if outcome, err = op.Copy(t.Context(), io.Discard); err != nil || outcome.ExitCode != nil || !outcome.SessionEnded {
			t.Errorf("got %+v, %v", outcome, err)
		}
	})
}
