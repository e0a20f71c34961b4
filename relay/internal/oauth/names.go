package oauth

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/relay/internal/oauth/clients"
)

// RenameGrant gives a client the name under which the owner, devices and their
// audit logs know it from now on.
func (s *Server) RenameGrant(id, name string) error {
	if strings.TrimSpace(name) == "" {
		return errors.New("a client needs a name")
	}
	name = clients.CleanName(name)
	s.naming.Lock()
	defer s.naming.Unlock()
	if s.nameTaken(name, id) {
		return fmt.Errorf("another client is called %s. Choose another name", name)
	}
	if _, found := s.grants.Edit(id, func(g *grant) { g.rename(name) }); !found {
		return ErrUnknownGrant
	}
	if err := s.grants.Flush(); err != nil {
		return fmt.Errorf("renamed, but a restart would undo it; free some disk space: %w", err)
	}
	return nil
}

func (g *grant) rename(name string) {
	if g.ClaimedName, g.ClientName = cmp.Or(g.ClaimedName, g.ClientName), name; g.ClaimedName == name {
		g.ClaimedName = ""
	}
}

func (s *Server) nameTaken(name, except string) bool {
	return slices.ContainsFunc(s.allGrants(), func(g Grant) bool { return g.ID != except && strings.EqualFold(g.ClientName, name) })
}

// setDistinct stores a grant in memory, with a number after its name if another
// grant has that name.
func (s *Server) setDistinct(g *grant) {
	s.naming.Lock()
	defer s.naming.Unlock()
	for n, name := 2, g.ClientName; s.nameTaken(g.ClientName, g.ID); n++ {
		g.rename(fmt.Sprintf("%s (%d)", name, n))
	}
	s.grants.Set(g.ID, *g)
}

// numberStoredTwins gives distinct names to stored grants that share one. The
// oldest keeps it. They are saved with the next change.
func (s *Server) numberStoredTwins() {
	seen := map[string]bool{}
	for _, listed := range slices.Backward(s.Grants()) {
		name := strings.ToLower(listed.ClientName)
		if g, _ := s.grants.Get(listed.ID); seen[name] {
			s.setDistinct(&g)
		}
		seen[name] = true
	}
}
