package integrations

import (
	"context"
	"log/slog"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
)

// A Tool is what a server says of one of its tools, less its credentials.
type Tool struct{ Name, Description string }

// Try starts a server as a device would, lists its tools and stops it.
func Try(ctx context.Context, name string, settings config.Integration, secrets vault.Vault) ([]Tool, error) {
	m := New(func() map[string]config.Integration { return map[string]config.Integration{name: settings} }, secrets, slog.New(slog.DiscardHandler))
	defer m.Close()
	s, err := m.server(name)
	if err != nil {
		return nil, err
	}
	_, offered, err := s.reach(ctx) // bounded by the limits on starting and answering
	tools := make([]Tool, len(offered))
	for i, tool := range offered {
		tools[i] = Tool{s.redactor.text(tool.Name), s.redactor.text(tool.Description)}
	}
	return tools, err
}
