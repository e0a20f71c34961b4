package proc

// Foreground returns nothing, since a Windows console has no foreground.
func Foreground(int) []Program { return nil }
