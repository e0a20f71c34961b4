package control

import (
	"context"
	"log/slog"
	"slices"
	"strings"
)

// Logger returns a logger whose warnings and errors become events. Logs go here
// while a console has the terminal, where stderr would wreck the line being typed.
func (f *Feed) Logger() *slog.Logger { return slog.New(feedHandler{feed: f}) }

type feedHandler struct {
	feed  *Feed
	attrs []slog.Attr
}

func (feedHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (h feedHandler) Handle(_ context.Context, record slog.Record) error {
	var details []string
	add := func(attr slog.Attr) bool {
		details = append(details, attr.Key+" "+attr.Value.Resolve().String())
		return true
	}
	for _, attr := range h.attrs {
		add(attr)
	}
	record.Attrs(add)
	if len(details) == 0 {
		h.feed.Warn("%s", record.Message)
	} else {
		h.feed.Warn("%s (%s)", record.Message, strings.Join(details, ", "))
	}
	return nil
}

func (h feedHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return feedHandler{h.feed, slices.Concat(h.attrs, attrs)}
}

// WithGroup drops the name: a console line has no room for it.
func (h feedHandler) WithGroup(string) slog.Handler { return h }
