package proc

// Program is a process in a terminal's foreground.
type Program struct {
	PID int
	// Leader says that it leads its process group, as an interactive shell does.
	Leader bool
	// Args start with its name.
	Args []string
}
