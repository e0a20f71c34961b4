//go:build unix

package terminal

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

func TestTheRelayGetsNothingThatTypes(t *testing.T) {
	r := newRig(t)
	names := slices.Concat(slices.Sorted(maps.Keys(r.Controls())), slices.Sorted(maps.Keys(r.Streams())))
	want := []string{owner.ControlClose, owner.ControlOutputBlocks, owner.ControlOutputFind, owner.ControlSessions, owner.StreamOutput, owner.StreamWatch}
	if !slices.Equal(names, want) {
		t.Errorf("offered to the relay: %q", names)
	}
}

var inBash = json.RawMessage(`{"sessionId":"bash"}`)

func (r *rig) ask() holder.Question {
	return must(control.Decode[holder.Question](must(r.LocalControls()[holder.ControlAskSecret](r.t.Context(), inBash))))
}

func (r *rig) answer(question holder.Question, confirmed bool) error {
	secret := holder.Secret{Token: question.Token, Value: []byte("correct horse"), Confirmed: confirmed}
	_, err := r.LocalControls()[holder.ControlSendSecret](r.t.Context(), must(json.Marshal(secret)))
	return err
}

func TestSecretNeedsAFreshQuestion(t *testing.T) {
	r := newRig(t)
	r.do("run", `{"command":"true"}`)
	_, err := r.LocalControls()[holder.ControlAskSecret](t.Context(), inBash)
	wantCode(t, err, protocol.InvalidArgument)

	r.do("run", `{"command":"read -p 'Name: '; read -sp 'Password: ' p; echo \"${#p} $p\""}`)
	wantCode(t, r.answer(r.ask(), false), protocol.Forbidden)
	before := r.ask()
	id := r.do("input", `{"sessionId":"bash","data":"me\n","waitFor":"never"}`).SessionID
	wantCode(t, r.answer(before, true), protocol.InvalidArgument)
	wantCode(t, r.answer(holder.Question{Token: id + "."}, true), protocol.InvalidArgument)

	question := r.ask()
	if question.State != holder.StateSecret || question.Prompt != "Password:" {
		t.Fatalf("question: %+v", question)
	}
	if err := r.answer(question, false); err != nil {
		t.Fatal(err)
	}
	wantCode(t, r.answer(question, false), protocol.InvalidArgument)
	if view := r.do("read", `{"sessionId":"bash","waitMs":30000}`); !strings.Contains(view.Output, "13 ") || strings.Contains(view.Output, "horse") {
		t.Errorf("got %+v", view)
	}
}

func TestWatch(t *testing.T) {
	r := newRig(t)
	r.do("run", `{"command":"echo earlier","cols":50,"rows":10}`)
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		writer.CloseWithError(r.Streams()[owner.StreamWatch](t.Context(), []byte(`{"sessionId":"bash"}`), writer))
	}()
	decoder := json.NewDecoder(reader)
	next := func() (frame owner.Frame) {
		t.Helper()
		if err := decoder.Decode(&frame); err != nil {
			t.Fatal(err)
		}
		return frame
	}
	if first := next(); first.Cols != 50 || first.Rows != 10 || !strings.Contains(string(first.Data), "earlier") {
		t.Errorf("first: %d by %d, %q", first.Cols, first.Rows, first.Data)
	}
	r.do("run", `{"command":"printf '\\e[31m%s\\n' live"}`)
	for seen := ""; !strings.Contains(seen, "\x1b[31mlive"); {
		seen += string(next().Data)
	}

	// Nothing reads the stream during this, and afterwards it skips ahead.
	if view := r.do("run", `{"command":"head -c 3000000 /dev/zero | tr '\\0' x; echo; echo after","waitMs":40000}`); view.State != holder.StateIdle {
		t.Fatalf("with a stalled viewer: %s", view.State)
	}
	frame, read := next(), 0
	for ; frame.Cols == 0; frame = next() {
		read += len(frame.Data)
	}
	if read > 1<<20 || !strings.Contains(string(frame.Data), "after") {
		t.Errorf("after %d bytes: %q", read, frame.Data)
	}

	r.do("resize", `{"sessionId":"bash","cols":60,"rows":12}`)
	for frame.Cols != 60 {
		frame = next()
	}
	must(r.Controls()[owner.ControlClose](t.Context(), inBash))
	if _, err := io.Copy(io.Discard, reader); err != nil {
		t.Errorf("at the session's end: %v", err)
	}
	wantCode(t, r.Streams()[owner.StreamWatch](t.Context(), []byte(`{"sessionId":"nobody"}`), io.Discard), protocol.UnknownSession)
}

func TestWaitingForASecretIsAnnounced(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var id string
	server := control.NewServer(control.Config{Events: r.events})
	defer server.Close()
	_ = server.Client().Events(ctx, func(event control.Event) {
		if event.Kind == control.KindLive {
			id = r.do("run", `{"command":"read -sp Password:"}`).SessionID
		} else if event.Kind == control.KindSecret {
			if cancel(); event.Session != id || event.Text != "read -sp Password:" {
				t.Errorf("got %+v", event)
			}
		}
	})
}
