package control

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLateSubscriberGetsTheLinkAndABacklog(t *testing.T) {
	bothWays(t, testConfig, func(t *testing.T, server *Server, client *Client) {
		feed := server.config.Events
		feed.Publish(Event{Kind: KindLink, Text: "connected"})
		want := []string{"connected"}
		for n := range 100 {
			feed.Notice("%d", n)
			if n > 100-backlogEvents {
				want = append(want, strconv.Itoa(n))
			}
		}
		feed.Publish(Event{Kind: KindSecret, Text: "long over"})
		want = append(want, "", "refused (device laptop, tries 2)")

		var got []string
		err := client.Events(t.Context(), func(event Event) {
			got = append(got, event.Text)
			if event.Kind == KindLive {
				feed.Logger().Info("routine")
				feed.Logger().With("device", "laptop").Warn("refused", "tries", 2)
			} else if event.Problem {
				go server.Close()
			}
		})
		if !errors.Is(err, ErrGone) || !slices.Equal(got, want) {
			t.Errorf("got %q, %v\nwant %q", got, err, want)
		}
	})
}

func TestStalledSubscriberIsToldWhatItMissed(t *testing.T) {
	var feed Feed
	var got []Event
	feed.Notice("first")
	ctx, cancel := context.WithCancel(t.Context())
	_ = feed.Follow(ctx, func(event Event) error {
		if event.Text != "first" {
			got = append(got, event)
			return nil
		}
		// All of this is published while the subscriber is stuck here.
		feed.Publish(Event{Kind: KindLink, Text: "lost"})
		for range keptEvents + 9 {
			feed.Notice("x%s", strings.Repeat("é", maxEventText))
		}
		cancel()
		return nil
	})
	if len(got) != keptEvents+2 || got[0].Text != "10 events were not shown." || got[1].Text != "lost" {
		t.Fatalf("got %d events, beginning %v", len(got), got[:2])
	}
	if text := got[2].Text; !utf8.ValidString(text) || !strings.HasSuffix(text, "é… (4097 bytes in all)") {
		t.Errorf("a long text became %q", text)
	}
}
