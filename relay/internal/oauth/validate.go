package oauth

// Validate reports what New would refuse in the settings, without a database or
// the network.
func Validate(cfg Config) error {
	_, problems := cfg.parse()
	return problems.Err()
}
