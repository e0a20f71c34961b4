package uplink

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol/link"
)

func TestNoHTTPAnswerButAProvenRevocationMakesANewDeviceGiveUp(t *testing.T) {
	const credential = "hfd_test"
	for _, c := range []struct {
		status  int
		refusal link.Refusal
		final   bool
	}{
		{503, link.Refusal{Reason: "upstream connect error"}, false},
		{503, link.Refusal{Reason: link.ReasonRevoked}, false},
		{409, link.Refusal{Reason: link.ReasonInUse}, false},
		{426, link.Refusal{Reason: link.ReasonVersion}, false},
		{410, link.Refusal{Reason: link.ReasonRetired}, false},
		{401, link.Refusal{Reason: link.ReasonUnknown}, false},
		{401, link.Refusal{Reason: link.ReasonRevoked}, false},
		{401, link.Refusal{Reason: link.ReasonRevoked, Proof: link.RevocationProof("another")}, false},
		{401, link.Refusal{Reason: link.ReasonRevoked, Proof: link.RevocationProof(credential)}, true},
	} {
		t.Run(string(c.refusal.Reason), func(t *testing.T) {
			t.Parallel()
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			var dials atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if dials.Add(1) == 2 {
					stop()
				}
				w.WriteHeader(c.status)
				_ = json.NewEncoder(w).Encode(c.refusal)
			}))
			defer server.Close()
			device := New(Config{Relay: Relay{URL: server.URL, Credential: credential}, Events: new(control.Feed), Describe: func() link.Announcement { return link.Announcement{} }})
			epoch := device.journal.Epoch()
			if _, gaveUp := errors.AsType[*link.Refusal](device.Run(ctx)); gaveUp != c.final || device.journal.Epoch() != epoch {
				t.Errorf("%+v: gave up: %v, or changed its epoch", c, gaveUp)
			}
		})
	}
}
