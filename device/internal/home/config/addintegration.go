package config

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// AddIntegration adds an integration to config.json, keeping its comments and
// encoding. try is called with settings that have passed every check, and
// nothing is saved if it fails. Another integration of that name is kept unless
// replace is set.
func AddIntegration(name string, in Integration, replace bool, try func(home string, in Integration) error, reload Reloader) error {
	if !validName(name) {
		return fmt.Errorf("%q cannot name an integration: %s; the order is add-integration NAME -- COMMAND", name, nameRule)
	}
	value, err := json.Marshal(in)
	if err != nil {
		return err
	}
	home, err := Home()
	if err != nil {
		return err
	}
	path := Path(home)
	// The file is read again after the trial, which may have taken minutes.
	edited := func() (f file, unchanged bool, err error) {
		if f, err = readFileOrStarter(path); err != nil {
			return f, false, err
		}
		old, exists := f.config.Integrations[name]
		if err := f.doc.Set(value, "integrations", name); err != nil {
			return f, false, fmt.Errorf("%s: %w", path, err)
		}
		checked, err := parse("the new "+path, []byte(f.doc.String()))
		if err != nil {
			return f, false, err
		}
		in = checked.config.Integrations[name]
		if unchanged = reflect.DeepEqual(old, in); exists && !unchanged && !replace {
			return f, false, fmt.Errorf("there is another integration called %s; choose another name, or add --replace", name)
		}
		return f, unchanged, nil
	}
	if _, _, err := edited(); err != nil {
		return err
	}
	if err := try(home, in); err != nil {
		return fmt.Errorf("%w\nNothing was saved", err)
	}
	f, unchanged, err := edited()
	switch {
	case err != nil:
		return err
	case unchanged:
		fmt.Printf("%s is already in %s\n", name, path)
	default:
		if err := f.save(path); err != nil {
			return err
		}
		fmt.Printf("Saved %s in %s\n", name, path)
	}
	return reload.report(home)
}
