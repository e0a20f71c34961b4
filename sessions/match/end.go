package match

// FirstEnd returns about where in one line the match that ends first does so, or -1.
// It is for showing the right part of a long line, and costs no more than finding the line.
func (m *Matcher) FirstEnd(line []byte) int { return m.dfa.find(line) }
