package terminal

// NamesByID gives each session's name by its id, or "" for one that has none.
func (s *Service) NamesByID() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := map[string]string{}
	for _, entry := range s.directory.Entries() {
		names[entry.ID] = entry.Name
	}
	return names
}
